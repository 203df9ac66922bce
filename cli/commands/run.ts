import { describeRun } from "../../client/entry/report.js";
import { run } from "../../client/entry/study.js";
import { runFlags } from "../flags.js";
import { StudyCommand } from "../study-command.js";
import { loadVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";

export default class Run extends StudyCommand {
  static override summary = "Extract, calibrate and stress steering vectors, and judge each at the three gates.";
  static override examples = [
    "<%= config.bin %> run",
    "<%= config.bin %> run --data pairs.jsonl --test test.jsonl --server 127.0.0.1:50051",
    "<%= config.bin %> run --suite paper --model Qwen/Qwen2.5-7B-Instruct",
  ];
  static override flags = runFlags;

  async run(): Promise<void> {
    const flags = await this.parseStudy(Run);
    const vectors = await loadVectors(flags);
    await withStudy(flags, { vectors, until: "evaluate" }, async (study) => {
      const record = await run(study, vectors);
      return { json: record, text: describeRun(record), results: record.results };
    });
  }
}
