// For the CLI and the gateway only: verdicts and stored runs.
export { loadRun, type RunRecord, withPreview } from "../record/run-record.js";
export { writeTables } from "../report/join/write-tables.js";
export { describeAnswers } from "../report/terminal/answers-text.js";
export { describePlan, planToJson } from "../report/terminal/plan-text.js";
export type { Standing } from "../report/terminal/standing.js";
export { summariseRun } from "../report/terminal/summary-text.js";
export { table } from "../report/terminal/table.js";
export { describeRun } from "../report/terminal/verdict-text.js";
export { folderOf, judgedFile, unjudgedVectors } from "../study/check-folder.js";
export { CONFIG_FILE, CONFIG_HEADING, REPORT_FILE } from "../study/run-folder.js";
export { GATES, type Gate } from "../verdict/gates.js";
export type { Result } from "../verdict/result.js";
export { thresholdsSchema } from "../verdict/thresholds.js";
export { verdict } from "../verdict/verdict.js";
export { GATE_LABELS, GATE_NAMES } from "../verdict/wording.js";
export { PAPER_STRESSORS } from "../wordings/stressors.js";
