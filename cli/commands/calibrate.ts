import { prepareVectors } from "../../client/entry/study.js";
import { leadingWith } from "../flag-values.js";
import { calibrationFlags, operationFlags, studyFlags, textFlags } from "../flags.js";
import { StudyCommand } from "../study-command.js";
import { vectorsOutput } from "../terminal/vectors-output.js";
import { vectorFlags } from "../vector-flags.js";
import { loadRequiredVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";

export default class Calibrate extends StudyCommand {
  static override summary = "Choose α* for stored vectors, and save them with it in the run folder.";
  static override examples = [
    "<%= config.bin %> calibrate --vector caa.safetensors --data pairs.jsonl --out runs/mine",
  ];
  static override usage = "calibrate --vector FILE [--data FILE] [FLAGS]";
  static override flags = leadingWith(["vector", "data", "trait", "questions", "model", "out", "json", "help-all"], {
    ...studyFlags,
    ...textFlags,
    ...operationFlags,
    ...calibrationFlags,
    ...vectorFlags,
  });

  async run(): Promise<void> {
    const flags = await this.parseStudy(Calibrate);
    const vectors = (await loadRequiredVectors(flags)).map((vector) => ({ ...vector, alpha: undefined }));
    const scope = { vectors, until: "calibrate" } as const;
    await withStudy(flags, scope, async (study) => vectorsOutput(await prepareVectors(study, scope)));
  }
}
