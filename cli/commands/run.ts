import { FaithSteerError } from "../../client/entry/base.js";
import { run } from "../../client/entry/study.js";
import { leadingWith } from "../flag-values.js";
import { runFlags } from "../flags.js";
import { modelFlags } from "../model-flags.js";
import { StudyCommand } from "../study-command.js";
import { verdictOutput } from "../terminal/verdict-output.js";
import { loadVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";

const COMMON = [
  ...(["trait", "reduce", "questions", "system", "data", "vector", "methods", "system-prompt", "model"] as const),
  ...(["for", "require", "limit", "out", "dry-run", "json", "help-all"] as const),
];

const NO_STUDY_FLAGS = [...Object.keys(modelFlags), "out", "dry-run", "json", "verbose"];

export default class Run extends StudyCommand {
  static override summary = "Make a steering vector or take yours, and judge it at the three gates.";
  static override examples = [
    "<%= config.bin %> run",
    '<%= config.bin %> run --trait "excited and enthusiastic"',
    "<%= config.bin %> run --data pairs.jsonl --vector mine.gguf --methods caa",
    "<%= config.bin %> run --suite paper --model Qwen/Qwen2.5-7B-Instruct",
  ];
  static override usage = "run [--trait TEXT | --data FILE | --vector FILE] [FLAGS]";
  static override flags = leadingWith(COMMON, runFlags);

  async run(): Promise<void> {
    const flags = await this.parseStudy(Run);
    const vectors = await loadVectors(flags);
    const isFirstRun = flags.typed?.every((name) => NO_STUDY_FLAGS.includes(name));
    if (flags.layers !== undefined && !vectors) throw new FaithSteerError("--layers: is for a --vector file.");
    // Beside a vector, only the methods that are named race it.
    const withMethods = vectors && (flags.methods ?? flags["method-folder"]) !== undefined;
    const named = withMethods ? { methods: flags.methods ?? ["none"] } : {};
    await withStudy({ ...flags, ...named, isFirstRun }, { vectors, withMethods, until: "evaluate" }, async (study) =>
      verdictOutput(await run(study, vectors, { withMethods }), study.out, flags),
    );
  }
}
