// The protocol's stages, as the library offers them.

import type { Evidence } from "../evidence/evidence.js";
import { withCondition } from "../protocol/conditional.js";
import { evaluate as evaluateVectors } from "../protocol/evaluate.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Study } from "./study.js";
import { vectorsWork } from "./work.js";
/** Makes a vector for each seed, task and method, at the given layer or the best one, with its few-shot draws. */
export function extract(study: Study): Promise<SteeringVector[]> {
  return study.perform(vectorsWork(study, { until: "extract" }));
}

/** Gives each vector its α*: the one in the settings, or the one that it has, or else the best of the grid. */
export function calibrate(study: Study, vectors: SteeringVector[]): Promise<SteeringVector[]> {
  return study.perform(vectorsWork(study, { vectors, until: "calibrate" }));
}

/** Measures each vector at its α: clean, on the benchmarks and under stress. */
export function evaluate(study: Study, vectors: SteeringVector[]): Promise<Evidence[]> {
  return study.perform(async (whole) => {
    const conditional = await withCondition(whole, vectors);
    return evaluateVectors(conditional.context, conditional.vectors);
  });
}
