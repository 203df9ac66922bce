import { run } from "../../client/entry/study.js";
import { leadingWith } from "../flag-values.js";
import { runFlags } from "../flags.js";
import { modelFlags } from "../model-flags.js";
import { StudyCommand } from "../study-command.js";
import { verdictOutput } from "../terminal/verdict-output.js";
import { loadVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";

const COMMON = ["vector", "trait", "data", "system-prompt", "model", "limit", "out", "verbose"] as const;

const NO_STUDY_FLAGS = [...Object.keys(modelFlags), "out", "dry-run", "json", "verbose"];

export default class Run extends StudyCommand {
  static override summary = "Extract, calibrate and stress steering vectors, and judge each at the three gates.";
  static override examples = [
    "<%= config.bin %> run",
    '<%= config.bin %> run --trait "excited and enthusiastic"',
    "<%= config.bin %> run --data pairs.jsonl --test test.jsonl --server 127.0.0.1:50051",
    "<%= config.bin %> run --suite paper --model Qwen/Qwen2.5-7B-Instruct",
  ];
  static override usage = [
    "run",
    "run --vector FILE [--alpha A] [--test FILE] [FLAGS]",
    "run --trait TEXT [--system-prompt TEXT] [FLAGS]",
    "run --data FILE [--system-prompt TEXT] [FLAGS]",
  ];
  static override flags = leadingWith(COMMON, runFlags);

  async run(): Promise<void> {
    const flags = await this.parseStudy(Run);
    const vectors = await loadVectors(flags);
    const isFirstRun = Object.entries(flags).every(
      ([name, value]) => value === undefined || NO_STUDY_FLAGS.includes(name),
    );
    await withStudy({ ...flags, isFirstRun }, { vectors, until: "evaluate" }, async (study) =>
      verdictOutput(await run(study, vectors), study.out, flags),
    );
  }
}
