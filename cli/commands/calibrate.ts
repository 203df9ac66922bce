import { prepareVectors } from "../../client/entry/study.js";
import { calibrationFlags, operationFlags, studyFlags, textFlags } from "../flags.js";
import { StudyCommand } from "../study-command.js";
import { vectorsOutput } from "../terminal/vectors-output.js";
import { requiredVectorFlags } from "../vector-flags.js";
import { loadVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";

export default class Calibrate extends StudyCommand {
  static override summary = "Choose α* for stored vectors, and save them with it in the run folder.";
  static override examples = [
    "<%= config.bin %> calibrate --vector caa.safetensors --data pairs.jsonl --out runs/mine",
  ];
  static override usage = "calibrate --vector FILE [--data FILE] [FLAGS]";
  static override flags = {
    ...studyFlags,
    ...textFlags,
    ...operationFlags,
    ...calibrationFlags,
    ...requiredVectorFlags,
  };

  async run(): Promise<void> {
    const flags = await this.parseStudy(Calibrate);
    const vectors = (await loadVectors(flags))?.map((vector) => ({ ...vector, alpha: undefined }));
    const scope = { vectors, until: "calibrate" } as const;
    await withStudy(flags, scope, async (study) => vectorsOutput(study, await prepareVectors(study, scope)));
  }
}
