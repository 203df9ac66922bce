// For the CLI and the gateway only: a study and its steps.

export { NO_ROOM } from "../protocol/budget.js";
export { misfits } from "../protocol/check-vector.js";
export { type DesignOptions, designStudy, itemsToTranslate } from "../protocol/design.js";
export type { StudyEvent } from "../protocol/events.js";
export type { ExploreOptions } from "../protocol/explore.js";
export { fixedAlpha, type SettingsInput, settingsSchema } from "../settings/settings.js";
export { formatOf, obstaclesOf, TARGETS } from "../settings/targets.js";
export { defaultFolder } from "../study/default-folder.js";
export { exportActivations } from "../study/export-activations.js";
export { generate } from "../study/generate.js";
export { explore, plan, prepareVectors, run } from "../study/run.js";
export { type Invocation, Study } from "../study/study.js";
export type { Scope } from "../study/work.js";
export { judgedName } from "../vectors/steering-vector.js";
export { stressorTextsSchema, templateSchema } from "../wordings/prompt-templates.js";
