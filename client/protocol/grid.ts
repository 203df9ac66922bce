// Which strengths are tried for a vector, and on which items.

import { FaithSteerError } from "../base/errors.js";
import { mean } from "../base/numbers.js";
import { type Intervention, UNSTEERED } from "../interventions/intervention.js";
import type { Score } from "../scoring/scorer.js";
import type { Trial } from "../scoring/trial.js";
import { layersOf, valueAlong } from "../vectors/layers.js";
import { COMPONENT_METHODS } from "../vectors/methods/methods.js";
import { definitionOf } from "../vectors/operations.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { CLEAN } from "../wordings/wording.js";
import { alphaGrid, gridForDose } from "./choose-alpha.js";
import { type Context, phaseName } from "./context.js";
import { type Design, type DesignedTask, taskNamed } from "./design.js";
import { splitTask } from "./splits.js";
import { measureUnitDoses } from "./unit-dose.js";

export interface Grid {
  /** Ascending. */
  alphas: number[];
  bothSigns: boolean;
}

/** What a vector's grid depends on. A plan makes do without. */
export type Readings = (vector: SteeringVector) => { unitDose: number; seen: number[] };

const SIGN_IS_NOISE_BELOW = 0.1;

export function calibrationTrial(
  design: Design,
  task: DesignedTask,
  seed: number | undefined,
  pass: string,
  interventions: Intervention[],
): Trial {
  const items = splitTask(task, design.settings, seed).calibration;
  const [phase, cacheGroup] = [phaseName(design, task.name, pass, seed), `${task.name} calibration`];
  if (items.length > 0) return { phase, items, wording: CLEAN, interventions, cacheGroup };
  throw new FaithSteerError(`${task.name}: calibration needs 1 or more items, got 0. Give --alpha, or more --data.`);
}

/** One grid for vectors that share their α*. */
export function gridOf(members: SteeringVector[], readings: Readings = () => ({ unitDose: 1, seen: [1, 2] })): Grid {
  const [{ extraction, reduce, method: name, madeBy: method = name }] = members;
  const { grid, onlyRemoves, isIdleAtZero } = definitionOf(members[0]);
  const isSignNoise =
    COMPONENT_METHODS.includes(method) &&
    members.some((member) => Math.abs(member.extraction?.cosineWithCaa as number) < SIGN_IS_NOISE_BELOW);
  const bothSigns = !onlyRemoves && (extraction ? isSignNoise : Boolean(reduce));
  const doses = extraction
    ? alphaGrid(method, extraction.scale, bothSigns)
    : gridForDose(mean(members.map((member) => readings(member).unitDose)), bothSigns);
  const seen = members.flatMap((member) => readings(member).seen).sort((a, b) => a - b);
  // To four figures, so that a reported α can be typed back.
  const alphas = grid(doses, seen).map((alpha) => (isIdleAtZero ? alpha : Number(alpha.toPrecision(4))));
  return { alphas: [...new Set(alphas)].sort((a, b) => a - b), bothSigns };
}

/** For each vector whose α is a value of p: the unsteered residuals that give those values. */
export function valueTrials(design: Design, vectors: SteeringVector[]): Map<SteeringVector, Trial> {
  const some = vectors.filter((vector) => !definitionOf(vector).isIdleAtZero);
  const trials = new Map<SteeringVector, Trial>();
  for (const { task, extraction } of some) {
    const own = some.filter((other) => other.task === task && other.extraction?.seed === extraction?.seed);
    if (trials.has(own[0])) continue;
    const readout = { residualLayers: [...new Set(own.flatMap(layersOf))] };
    const trial = {
      ...calibrationTrial(design, taskNamed(design, task), extraction?.seed, "values of p", [UNSTEERED]),
      readout,
    };
    for (const vector of own) trials.set(vector, trial);
  }
  return trials;
}

export async function takeReadings(context: Context, vectors: SteeringVector[]): Promise<Readings> {
  const unitDoses = await measureUnitDoses(context, vectors);
  const seen = new Map<SteeringVector, number[]>();
  for (const [vector, trial] of valueTrials(context.design, vectors)) {
    const layers = trial.readout?.residualLayers as number[];
    const valueIn = ({ residuals }: Score): number => valueAlong(vector, (layer) => residuals[layers.indexOf(layer)]);
    seen.set(vector, (await context.runner.score(trial))(UNSTEERED).map(valueIn));
  }
  return (vector) => ({ unitDose: unitDoses.get(vector) as number, seen: seen.get(vector) ?? [] });
}
