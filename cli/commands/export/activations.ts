import { join } from "node:path";
import { Flags } from "@oclif/core";
import { MANIFEST_FILE } from "../../../client/entry/model.js";
import { table } from "../../../client/entry/report.js";
import { exportActivations } from "../../../client/entry/study.js";
import { leadingWith } from "../../flag-values.js";
import { extractionFlags, studyFlags, textFlags } from "../../flags.js";
import { StudyCommand } from "../../study-command.js";
import { withStudy } from "../../with-study.js";

const { layer, balance, seeds } = extractionFlags;

export default class ExportActivations extends StudyCommand {
  static override summary = "Write the splits, the few-shot draws and h+ and h-, for a method of your own.";
  static override description = "Race the vectors that you make from them with `faithsteer run --method-folder`.";
  static override examples = ["<%= config.bin %> export activations --data pairs.jsonl --to exported"];
  static override flags = leadingWith(["to", "data", "trait", "layer", "model", "out", "help-all"], {
    ...studyFlags,
    ...textFlags,
    ...{ layer, balance, seeds },
    to: Flags.string({ summary: "The folder to write.", helpValue: "DIR", required: true }),
  });

  async run(): Promise<void> {
    const flags = await this.parseStudy(ExportActivations);
    await withStudy(flags, { until: "extract" }, async (study) => {
      const manifest = await exportActivations(study, flags.to);
      const rows = manifest.tasks.map(({ task, seed, layer, splits, folder }) => {
        return [task, seed, layer, splits.extraction.items, join(flags.to, folder)];
      });
      const next =
        `Put a vector for each line of draws.jsonl in METHOD/TASK/, and a copy of ${MANIFEST_FILE} in METHOD/.\n` +
        "Then run with the same data flags and --method-folder METHOD.";
      return { json: manifest, text: `${table(["Task", "Seed", "Layer", "Pairs", "Folder"], rows)}\n${next}` };
    });
  }
}
