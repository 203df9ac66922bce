// The protocol's steps, as the library offers them.
import { range } from "../base/numbers.js";
import { calibrate as calibrateVectors } from "../protocol/calibrate.js";
import { evaluate as evaluateVectors } from "../protocol/evaluate.js";
import { extractTask } from "../protocol/extract.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Evidence } from "../verdict/evidence.js";
import type { Study } from "./study.js";

/** Makes a vector for each seed, task and method, at the given layer or the best one, with its few-shot draws. */
export async function extract(study: Study): Promise<SteeringVector[]> {
  const context = study.contextFor({});
  const { settings, tasks } = context.design;
  const vectors: SteeringVector[] = [];
  for (const seed of range(settings.seeds, settings.seed)) {
    for (const task of tasks) vectors.push(...(await extractTask(context, task, seed)));
  }
  return vectors;
}

/** Gives each vector its α*: the one in the settings, or the one that it has, or else the best of the grid. */
export function calibrate(study: Study, vectors: SteeringVector[]): Promise<SteeringVector[]> {
  return calibrateVectors(study.context, vectors);
}

/** Measures each vector at its α: clean, on the benchmarks and under stress. */
export async function evaluate(study: Study, vectors: SteeringVector[]): Promise<Evidence[]> {
  return (await evaluateVectors(study.context, vectors)).evidence;
}
