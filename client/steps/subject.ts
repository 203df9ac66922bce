import type { Condition, Steering } from "../scoring/condition.js";
import type { SteeringVector } from "../steering-vector.js";
import type { Evidence } from "../verdict/evidence.js";

/** A vector under evaluation, and its evidence so far. */
export interface Subject {
  vector: SteeringVector;
  steering: Steering;
  evidence: Evidence;
}

export const UNSTEERED: Condition = {};
