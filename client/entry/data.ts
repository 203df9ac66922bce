// For the CLI and the gateway only: data files.
export { checkDataset, type DatasetCheck, findLeaks, type Leak } from "../data/check-dataset.js";
export { type Checks, readChecks } from "../data/checks.js";
export { type ConditionData, readConditionData } from "../data/conditions.js";
export type { Dataset, SkippedRow } from "../data/item.js";
export { readTogether } from "../data/named-columns.js";
export type { ExaminedDataset } from "../data/parse-dataset.js";
export { examineAnyData, isQuiz, readAnyData } from "../data/read-any-data.js";
export { examineDataset, readDataset } from "../data/read-dataset.js";
export {
  type AnswerBase,
  COLUMN_ROLES,
  GLUE_TASKS,
  type GlueTask,
  type ReaderOptions,
} from "../data/reader-options.js";
export {
  type ExaminedText,
  examineText,
  onlyQuestions,
  readQuestions,
  readTextData,
  textWarnings,
} from "../data/text/read-text-data.js";
export { type Ask, askKey, nameAsk, type OpenQuestion, type TextData } from "../data/text/text-data.js";
