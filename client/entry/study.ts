// For the CLI and the gateway only: a study and its steps.
export { misfits } from "../protocol/check-vector.js";
export { type DesignOptions, designStudy } from "../protocol/design.js";
export type { StudyEvent } from "../protocol/events.js";
export { type ExploreOptions, planExploration } from "../protocol/explore.js";
export { type Phase, plan, type Scope } from "../protocol/plan.js";
export { judgedName } from "../protocol/reduce.js";
export { fixedAlpha, type SettingsInput } from "../protocol/settings.js";
export { defaultFolder } from "../study/default-folder.js";
export { exportActivations } from "../study/export-activations.js";
export { generate } from "../study/generate.js";
export { explore, prepareVectors, run, storeVectors } from "../study/run.js";
export { type Invocation, Study } from "../study/study.js";
export { stressorTextsSchema, templateSchema } from "../wordings/prompt-templates.js";
