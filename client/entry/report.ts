// For the CLI and the gateway only: verdicts and stored runs.

export {
  doubtsOf,
  GATE_LABELS,
  GATE_NAMES,
  GATES,
  type Gate,
  isClear,
  type Result,
  type Verdict,
} from "../evidence/result.js";
export { thresholdsSchema } from "../evidence/thresholds.js";
export { NAMED_GATES, rulesOf, titleOf, verdictsOf } from "../readouts/parts.js";
export { judgeAgain } from "../record/migrate.js";
export { loadRun, type RunRecord } from "../record/run-record.js";
export { writeTables } from "../report/join/write-tables.js";
export type { Reason } from "../report/standing.js";
export { mainReason } from "../report/standing.js";
export { describeAnswers } from "../report/terminal/answers-text.js";
export { describePlan, planToJson } from "../report/terminal/plan-text.js";
export { summariseRun } from "../report/terminal/summary-text.js";
export { table } from "../report/terminal/table.js";
export { describeRun } from "../report/terminal/verdict-text.js";
export { folderOf, judgedFile, unjudgedVectors } from "../study/check-folder.js";
export { CONFIG_FILE, CONFIG_HEADING, REPORT_FILE } from "../study/run-folder.js";
export type { Standing } from "../suites/paper/load-source.js";
export { decisive, describeDecision } from "../verdict/decision.js";
export { isOpen } from "../verdict/gates.js";
export { verdict } from "../verdict/verdict.js";
export { PAPER_STRESSORS } from "../wordings/stressors.js";
