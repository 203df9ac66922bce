// For the CLI and the gateway only: items and suites.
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
export { dataCacheFolder } from "../suites/paper/cache.js";
export { chooseSources } from "../suites/paper/catalogue.js";
export { paperBenchmarks, paperLoader, paperTasks } from "../suites/paper/index.js";
export { listSource, STANDINGS, type Verification, verifySource } from "../suites/paper/inventory.js";
export { Origin } from "../suites/paper/origin.js";
export { starterBenchmark, starterTasks } from "../suites/starter.js";
export type { Benchmark, Task } from "../suites/suite.js";
export { applyTranslations } from "../translate/apply-translations.js";
export { translateItems } from "../translate/translate-items.js";
