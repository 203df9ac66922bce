// The library. Whatever is exported here keeps working in later releases.

export { FaithSteerError } from "./base/errors.js";
export type { Dataset, Item } from "./data/item.js";
export { readDataset } from "./data/read-dataset.js";
export { readTextData } from "./data/text/read-text-data.js";
export type { Evidence } from "./evidence/evidence.js";
export type { Result } from "./evidence/result.js";
export type { StudyEvent } from "./protocol/events.js";
export type { ExploreOptions } from "./protocol/explore.js";
export { loadRun, type RunRecord } from "./record/run-record.js";
export { writeTables as writeReport } from "./report/join/write-tables.js";
export type { SettingsInput as Settings } from "./settings/settings.js";
export { exportActivations } from "./study/export-activations.js";
export { type GenerateOptions, generate } from "./study/generate.js";
export { type ProjectOptions, project } from "./study/project.js";
export { explore, run } from "./study/run.js";
export { calibrate, evaluate, extract } from "./study/steps.js";
export { Study, type StudyOptions } from "./study/study.js";
export { paperBenchmarks, paperTasks } from "./suites/paper/index.js";
export { starterBenchmark, starterTasks } from "./suites/starter.js";
export type { Benchmark, Task } from "./suites/suite.js";
export { applyTranslations } from "./translate/apply-translations.js";
export { loadVector, saveVector } from "./vectors/files/vector-file.js";
export { loadMethod, type MethodFolder } from "./vectors/method-folder.js";
export type { Activations, Method } from "./vectors/methods/methods.js";
export type { SteeringVector } from "./vectors/steering-vector.js";
export { verdict } from "./verdict/verdict.js";
export type { PromptText, Stressor } from "./wordings/wording.js";
