// For the CLI and the gateway only: data files.
export { checkDataset, type DatasetCheck, findLeaks, type Leak } from "../data/check-dataset.js";
export type { Dataset } from "../data/item.js";
export { examineDataset, readDataset } from "../data/read-dataset.js";
export { type OpenQuestion, readQuestions } from "../data/read-questions.js";
export {
  type AnswerBase,
  COLUMN_ROLES,
  GLUE_TASKS,
  type GlueTask,
  type ReaderOptions,
} from "../data/reader-options.js";
export { readTextData, textKindOf } from "../data/text/read-text-data.js";
export type { TextData } from "../data/text/text-data.js";
