import { prepareVectors } from "../../client/entry/study.js";
import { leadingWith } from "../flag-values.js";
import { extractionFlags, operationFlags, studyFlags, textFlags } from "../flags.js";
import { StudyCommand } from "../study-command.js";
import { vectorsOutput } from "../terminal/vectors-output.js";
import { withStudy } from "../with-study.js";

export default class Extract extends StudyCommand {
  static override summary = "Make steering vectors, at a given layer or the best one, and save them.";
  static override examples = ["<%= config.bin %> extract --data pairs.jsonl --methods caa --out runs/mine"];
  static override usage = "extract [--data FILE | --trait TEXT] [--layer L] [FLAGS]";
  static override flags = leadingWith(["data", "trait", "methods", "layer", "model", "out", "json", "help-all"], {
    ...studyFlags,
    ...textFlags,
    ...operationFlags,
    ...extractionFlags,
  });

  async run(): Promise<void> {
    const flags = await this.parseStudy(Extract);
    const scope = { until: "extract" } as const;
    await withStudy(flags, scope, async (study) => vectorsOutput(await prepareVectors(study, scope)));
  }
}
