import { Flags } from "@oclif/core";
import { printable } from "../../client/entry/base.js";
import { DEVICE_CHOICES } from "../../server/gpu/gpu-builds.js";
import { setUp } from "../../server/startup/set-up.js";
import { BaseCommand } from "../base-command.js";
import { compilerFlag } from "../model-flags.js";

export default class Setup extends BaseCommand {
  static override summary =
    "Prepare this machine for fast runs: install and test the build for its GPU, or compile for its CPU.";
  static override description =
    "The result goes in FAITHSTEER_CACHE, where every later command finds it. " +
    "With --backend auto, a step that fails gives a warning, and FaithSteer runs more slowly without it.";
  static override examples = ["<%= config.bin %> setup", "<%= config.bin %> setup --backend vulkan"];
  static override flags = {
    backend: Flags.option({ summary: "What to set up.", options: DEVICE_CHOICES, default: "auto" })(),
    compiler: compilerFlag,
  };

  async run(): Promise<void> {
    const { backend, compiler } = (await this.parse(Setup)).flags;
    const say = (text: string): void => this.logToStderr(printable(text));
    const { device, lacks } = await setUp(backend, compiler, say);
    for (const lack of lacks) say(`Warning: ${lack}`);
    // This goes to stderr, because `npm start` keeps stdout for the run's results.
    say(`Set up: ${device}`);
  }
}
