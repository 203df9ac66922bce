import { FaithSteerError } from "../errors.js";
import { type Condition, type Steering, steeringOf } from "../scoring/condition.js";
import type { Pass, ScoresOf } from "../scoring/scorer.js";
import { givenAlpha } from "../settings.js";
import type { SteeringVector } from "../steering-vector.js";
import type { Evidence } from "../verdict/evidence.js";
import type { Study } from "./study.js";

/** A vector under evaluation, and its evidence so far. */
export interface Subject {
  vector: SteeringVector;
  steering: Steering;
  evidence: Evidence;
}

/** What to score, and how the scores then add to each subject's evidence. */
export interface Measurement {
  passes: Pass[];
  record(subjects: Subject[], scored: (pass: Pass) => Promise<ScoresOf>): Promise<void>;
}

export const UNSTEERED: Condition = {};

export function steeringFor({ design: { settings } }: Study, vector: SteeringVector): Steering {
  const { task, method } = vector;
  const alpha = givenAlpha(settings, method) ?? vector.alpha;
  if (alpha === undefined)
    throw new FaithSteerError(`${task}, ${method}: the vector has no α. Calibrate it, or give --alpha.`);
  return steeringOf(vector, alpha, settings.positions);
}

/** The unsteered condition and each steered one, which all read what `unsteered` does. */
export function withAndWithout(steerings: Steering[], unsteered: Condition = UNSTEERED): Condition[] {
  return [unsteered, ...steerings.map((steering) => ({ ...unsteered, steering }))];
}
