import { join } from "node:path";
import type { Study } from "../steps/study.js";
import { savePrompts } from "../store/prompt-file.js";
import type { RunRecord } from "../store/run-record.js";
import { writeWhole } from "../store/write-whole.js";
import { collectPrompts } from "./collect-prompts.js";
import { unique } from "./wording.js";

const REPORT_FILE = "report.html";

/** Writes a finished run's prompts and its page. */
export async function writeReport(study: Study, record: RunRecord): Promise<void> {
  const prompts = await collectPrompts(study, unique(record.results.map(({ task }) => task)));
  await savePrompts(study.out, prompts);
  // The charting library is slow to load, and no command should wait for it at its start.
  const { renderPage } = await import("./page/page.js");
  await writeWhole(join(study.out, REPORT_FILE), renderPage(record, prompts));
}
