import { FaithSteerError } from "../../client/entry/base.js";
import { fixedAlpha, run } from "../../client/entry/study.js";
import { leadingWith } from "../flag-values.js";
import { evaluationFlags, operationFlags, studyFlags, textFlags } from "../flags.js";
import { StudyCommand } from "../study-command.js";
import { settingsFrom } from "../study-inputs.js";
import { verdictOutput } from "../terminal/verdict-output.js";
import { vectorFlags } from "../vector-flags.js";
import { loadRequiredVectors } from "../vector-inputs.js";
import { withStudy } from "../with-study.js";

export default class Evaluate extends StudyCommand {
  static override summary = "Judge stored vectors at a given α, or at their own α*.";
  static override examples = ["<%= config.bin %> evaluate --vector caa.safetensors --alpha 0.2 --test test.jsonl"];
  static override usage = "evaluate --vector FILE [--alpha A] [--test FILE] [FLAGS]";
  static override flags = leadingWith(
    ["vector", "alpha", "test", "trait", "questions", "model", "require", "out", "json", "help-all"],
    {
      ...studyFlags,
      ...textFlags,
      ...operationFlags,
      ...evaluationFlags,
      ...vectorFlags,
    },
  );

  async run(): Promise<void> {
    const flags = await this.parseStudy(Evaluate);
    const vectors = await loadRequiredVectors(flags);
    const bare = vectors.find((vector) => fixedAlpha(settingsFrom(flags), vector) === undefined);
    if (bare) throw new FaithSteerError(`${bare.method}: the vector has no α. Give --alpha, or calibrate it.`);
    await withStudy(flags, { vectors, until: "evaluate" }, async (study) =>
      verdictOutput(await run(study, vectors), study.out, flags),
    );
  }
}
