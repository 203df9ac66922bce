import { Args, Flags } from "@oclif/core";
import { FaithSteerError, printable, resolve } from "../../client/entry/base.js";
import { folderOf, judgeAgain, loadRun, thresholdsSchema, unjudgedVectors } from "../../client/entry/report.js";
import { describeCard, renderCard, resultOf } from "../../client/entry/ship.js";
import { BaseCommand } from "../base-command.js";
import { leadingWith } from "../flag-values.js";
import { studyFlags, thresholdsFlag } from "../flags.js";
import { modelFlags } from "../model-flags.js";
import { requireFlag } from "../required-gates.js";
import { checkDeployment } from "../ship/check-deployment.js";
import { isExport, readExport } from "../ship/exported.js";
import { rowFlags } from "../ship/judged-model.js";
import { print } from "../terminal/print.js";
import { Reporter } from "../terminal/reporter.js";
import { verdictOutput } from "../terminal/verdict-output.js";

const COMMON = [
  "thresholds",
  "require",
  "endpoint",
  "endpoint-model",
  "method",
  "task",
  "json",
  "verbose",
  "help-all",
] as const;

export default class Verdict extends BaseCommand {
  static override summary = "Judge a finished run again, read an export's verdict, or check a deployment.";
  static override description =
    "The run's results are left as they are. A model is needed only to score a deployment's written answers.";
  static override examples = [
    "<%= config.bin %> verdict runs/mine --thresholds apc=0.6,var=0.03",
    "<%= config.bin %> verdict steered.gguf",
    "<%= config.bin %> verdict runs/mine --endpoint http://localhost:11434/v1 --endpoint-model steered",
  ];
  static override args = {
    run: Args.string({ description: "A run folder, its results.json, or an exported file or folder.", required: true }),
  };
  static override flags = leadingWith(COMMON, {
    thresholds: thresholdsFlag,
    require: requireFlag,
    endpoint: Flags.string({
      summary: "Ask this OpenAI-compatible server the run's test questions, and say whether the effect survived.",
      helpValue: "URL",
    }),
    "endpoint-model": Flags.string({
      summary: "The model's name there, if it has several. The key is read from FAITHSTEER_ENDPOINT_KEY.",
      helpValue: "NAME",
    }),
    ...rowFlags,
    ...modelFlags,
    json: studyFlags.json,
    verbose: Flags.boolean({ summary: "Print every figure and warning." }),
    "help-all": studyFlags["help-all"],
  });

  async run(): Promise<void> {
    const { args, flags, raw } = await this.parse(Verdict);
    const { endpoint } = flags;
    const typed = raw.flatMap((token) => (token.type === "flag" ? token.flag : []));
    const refuse = (names: string[], why: string): void => {
      const idle = names.find((name) => typed.includes(name));
      if (idle) throw new FaithSteerError(`--${idle}: ${why}`);
    };
    if (endpoint === undefined)
      refuse(["endpoint-model", ...Object.keys({ ...rowFlags, ...modelFlags })], "is for --endpoint.");
    if (isExport(args.run)) {
      refuse(
        ["endpoint", "thresholds"],
        "needs the run's folder. An export holds the verdict, but not the test items.",
      );
      const reporter = new Reporter();
      const card = await readExport(args.run, reporter.onModelProgress).finally(() => reporter.close());
      const text = `${flags.verbose ? renderCard(card) : describeCard(card)}\n${args.run} has not changed since it was exported.`;
      return print({ json: card, text, results: [resultOf(card)] }, flags);
    }
    const stored = await loadRun(args.run);

    const thresholds = resolve(thresholdsSchema, { ...stored.settings.thresholds, ...flags.thresholds }, "thresholds");
    const settings = { ...stored.settings, thresholds };
    const record = judgeAgain({ ...stored, settings });
    if (endpoint !== undefined) return checkDeployment(args.run, record, { ...flags, endpoint, typed });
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
