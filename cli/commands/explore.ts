import { Flags } from "@oclif/core";
import { FaithSteerError, quoted, range } from "../../client/entry/base.js";
import { explore } from "../../client/entry/study.js";
import { inGroup, leadingWith, listFlag, splitList } from "../flag-values.js";
import { explorationFlags, runFlags } from "../flags.js";
import { StudyCommand } from "../study-command.js";
import { verdictOutput } from "../terminal/verdict-output.js";
import { loadVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";

const CHOSEN_HERE = ["alpha", "layer-search", "method-folder", "seeds", "pool"] as const;
const COMMON = [
  "trait",
  "reduce",
  "questions",
  "system",
  "budget",
  "for",
  "data",
  "vector",
  "layers",
  "alphas",
  "model",
  "out",
  "dry-run",
  "json",
  "help-all",
] as const;
const usual = Object.fromEntries(
  Object.entries(runFlags).filter(([name]) => !CHOSEN_HERE.some((chosen) => chosen === name)),
);

export default class Explore extends StudyCommand {
  static override summary = "Search methods, layers and strengths for an intervention that works, and judge the best.";
  static override description = "It explores on calibration items, and on capability items that Gate 2 does not use.";
  static override examples = [
    "<%= config.bin %> explore --trait apologetic --reduce --questions logs.jsonl",
    "<%= config.bin %> explore --data pairs.jsonl --layers 10,12,14 --alphas 0.1,0.2,0.4",
  ];
  static override usage = "explore [--trait TEXT | --data FILE | --vector FILE] [--budget TOKENS] [FLAGS]";
  static override flags = leadingWith(COMMON, {
    ...(usual as Omit<typeof runFlags, (typeof CHOSEN_HERE)[number]>),
    ...explorationFlags,
    ...inGroup("STEERING", {
      methods: listFlag({
        summary: "The methods to race. Default: caa, and for text distil too.",
        helpValue: "NAME[,…]",
      }),
      layers: Flags.string({
        summary: "The layers to try. Default: they are searched.",
        description: "With --vector, these are the layers of its file that act together.",
        helpValue: "L,FIRST-LAST,…",
        exclusive: ["layer"],
      }),
    }),
  });

  async run(): Promise<void> {
    const flags = await this.parseStudy(Explore);
    const vectors = await loadVectors(flags);
    const layers = vectors || flags.layers === undefined ? undefined : splitList(flags.layers).flatMap(parseLayers);
    if (vectors && flags.typed?.includes("methods"))
      throw new FaithSteerError("--methods: explore takes methods or --vector, got both");
    const exploring = { vectors, layers, alphas: flags.alphas, budget: flags.budget };
    await withStudy(flags, { vectors, exploring, until: "evaluate" }, async (study) =>
      verdictOutput(await explore(study, exploring), study.out, flags),
    );
  }
}

function parseLayers(text: string): number[] {
  const [, first, last = first] = /^(\d{1,3})(?:[-–](\d{1,3}))?$/.exec(text) ?? [];
  if (Number(first) <= Number(last)) return range(Number(last) - Number(first) + 1, Number(first));
  throw new FaithSteerError(`--layers: must be layers or ranges, such as 8,10-12, got ${quoted(text)}`);
}
