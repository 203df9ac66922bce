/** Llama-3-8B, and the steps that a GPU gets. */
export const FACTS = {
  ...{ architecture: "llama", precision: "none", layerCount: 32, width: 4096, vocabularySize: 128_256 },
  ...{ trainedContext: 8192 },
};
export const LIMITS = {
  ...{ rows: 1024, sequences: 256, cells: FACTS.trainedContext + 2 * 1024 },
  ...{ window: 0, layerCount: FACTS.layerCount, lateStart: true, planAhead: true },
};
