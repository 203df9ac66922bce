// For the CLI and the gateway only: suites and translations.
export { dataCacheFolder } from "../suites/paper/cache.js";
export { chooseSources } from "../suites/paper/catalogue.js";
export { paperBenchmarks, paperLoader, paperTasks } from "../suites/paper/index.js";
export { listSource, STANDINGS, type Verification, verifySource } from "../suites/paper/inventory.js";
export { Origin } from "../suites/paper/origin.js";
export { starterBenchmark, starterChecks, starterPreview, starterTasks } from "../suites/starter.js";
export type { Benchmark, CheckedTasks, Task } from "../suites/suite.js";
export { applyTranslations, type Translatable } from "../translate/apply-translations.js";
export { DEFAULT_TRANSLATOR, translateMissing } from "../translate/translate-missing.js";
