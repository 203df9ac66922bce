import { printable } from "../../client/entry/base.js";
import { compiledLibrary } from "../../server/native/compiled-cpu.js";
import { setUpCpu } from "../../server/startup/set-up.js";
import { BaseCommand } from "../base-command.js";
import { compilerFlag } from "../model-flags.js";

export default class Compile extends BaseCommand {
  static override summary =
    "Compile the engine for this CPU, which makes runs faster and their results exactly repeatable.";
  static override description =
    "It needs Linux on x64, git and g++ 12 or later, and it downloads 35 MB. Later commands use the result.";
  static override examples = ["<%= config.bin %> compile", "<%= config.bin %> compile --compiler g++-12"];
  static override flags = { compiler: compilerFlag };

  async run(): Promise<void> {
    const { compiler } = (await this.parse(Compile)).flags;
    await setUpCpu(compiler, (activity) => this.logToStderr(printable(activity)));
    this.log(printable(`Wrote ${compiledLibrary()}. Delete it to go back to the prebuilt code.`));
  }
}
