import { Args, Flags } from "@oclif/core";
import { FaithSteerError, printable, resolve } from "../../client/entry/base.js";
import { folderOf, judgeAgain, loadRun, thresholdsSchema, unjudgedVectors } from "../../client/entry/report.js";
import { BaseCommand } from "../base-command.js";
import { studyFlags, thresholdsFlag } from "../flags.js";
import { requireFlag } from "../required-gates.js";
import { print } from "../terminal/print.js";
import { verdictOutput } from "../terminal/verdict-output.js";

export default class Verdict extends BaseCommand {
  static override summary = "Judge a finished run again, under its own thresholds or others. It needs no model.";
  static override description = "The run folder is left as it is.";
  static override examples = ["<%= config.bin %> verdict runs/mine --thresholds apc=0.6,var=0.03"];
  static override args = { run: Args.string({ description: "A run folder, or its results.json.", required: true }) };
  static override flags = {
    thresholds: thresholdsFlag,
    require: requireFlag,
    json: studyFlags.json,
    verbose: Flags.boolean({ summary: "Print every figure and warning." }),
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(Verdict);
    const stored = await loadRun(args.run);

    const thresholds = resolve(thresholdsSchema, { ...stored.settings.thresholds, ...flags.thresholds }, "thresholds");
    const settings = { ...stored.settings, thresholds };
    const record = judgeAgain({ ...stored, settings });
    const { changed, others } = await unjudgedVectors(args.run, stored);
    for (const file of others)
      this.logToStderr(`Warning: ${printable(file)} is from an earlier command, and this verdict does not cover it.`);
    if (changed.length > 0) {
      const problem = `${changed.join(", ")}: not the vector that was judged. Run again to judge it.`;
      if (flags.require) throw new FaithSteerError(problem);
      this.logToStderr(`Warning: ${printable(problem)}`);
    }
    const changedThresholds = flags.thresholds !== undefined;
    print(verdictOutput(record, folderOf(args.run), { ...flags, changedThresholds }), flags);
  }
}
