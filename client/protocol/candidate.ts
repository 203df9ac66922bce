import { norm, randomDirection } from "../base/algebra.js";
import { FaithSteerError } from "../base/errors.js";
import { range } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import { type Intervention, steer } from "../interventions/intervention.js";
import { FEW_SHOT } from "../vectors/draws.js";
import { joinLayers, splitByLayer } from "../vectors/layers.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Design, DesignedTask } from "./design.js";
import { fixedAlpha } from "./settings.js";

/** An intervention that is judged on a task: one row of its table. */
export interface Candidate {
  task: DesignedTask;
  vector: SteeringVector;
  intervention: Intervention;
  /** The same from a few pairs: the draws for each share of them. */
  fewShot: Record<string, Intervention[]>;
  /** The same with random vectors. */
  random: Intervention[];
}

const RANDOM_VECTORS = 19;

/** In the order of the tasks. */
export function candidatesOf({ tasks, settings }: Design, vectors: SteeringVector[]): Candidate[] {
  const candidateOf = (task: DesignedTask, vector: SteeringVector): Candidate => {
    const alpha = fixedAlpha(settings, vector);
    if (alpha === undefined) {
      throw new FaithSteerError(`${task.name}, ${vector.method}: the vector has no α. Calibrate it, or give --alpha.`);
    }
    const intervention = steer(vector, alpha, settings.positions);
    const draws = (settings.stressors.includes(FEW_SHOT) && vector.fewShot) || {};
    const fewShot = mapValues(draws, (all) =>
      all.map((values) => steer({ ...vector, values }, alpha, settings.positions)),
    );
    const random = settings.controls === "all" ? randomControls(intervention, settings.seed) : [];
    return { task, vector, intervention, fewShot, random };
  };
  return tasks.flatMap((task) => vectors.filter((one) => one.task === task.name).map((one) => candidateOf(task, one)));
}

/** Random vectors that push as hard as the given one. Methods that push equally hard share them, and their scores. */
export function randomControls({ edits: [edit] }: Intervention, seed: number): Intervention[] {
  const length = norm(edit.values);
  const alpha = Number(Math.abs(edit.alpha * length).toPrecision(5));
  const parts = splitByLayer(edit);
  const shares = parts.map(({ layer, values }) => ({ layer, share: norm(values) / length }));
  return range(RANDOM_VECTORS).map((index) => {
    const direction = randomDirection(parts[0].values.length, "control", seed, index);
    // One direction at all layers, so that its pushes add up, as a real vector's do.
    const scaled = shares.map(({ layer, share }) => ({ layer, values: direction.map((value) => value * share) }));
    return { edits: [{ ...edit, ...joinLayers(scaled), alpha }] };
  });
}
