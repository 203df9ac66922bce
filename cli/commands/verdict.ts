import { Args, Flags } from "@oclif/core";
import { FaithSteerError, printable, resolve, stamp } from "../../client/entry/base.js";
import {
  folderOf,
  loadRun,
  type RunRecord,
  thresholdsSchema,
  unjudgedVectors,
  verdict,
} from "../../client/entry/report.js";
import { BaseCommand } from "../base-command.js";
import { parseNumbers } from "../flag-values.js";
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
    const changes = flags.thresholds === undefined ? {} : parseNumbers("--thresholds", flags.thresholds);
    const thresholds = resolve(thresholdsSchema, { ...stored.settings.thresholds, ...changes }, "thresholds");
    const settings = { ...stored.settings, thresholds };
    const record: RunRecord = {
      ...stored,
      ...stamp("results"),
      settings,
      results: verdict(stored.results, settings),
      repeats: verdict(stored.repeats, settings),
    };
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
