// Which strengths are tried for a vector, and on which items.

import { norm } from "../base/algebra.js";
import { FaithSteerError } from "../base/errors.js";
import { mean } from "../base/numbers.js";
import { unique } from "../base/records.js";
import type { Intervention } from "../interventions/intervention.js";
import { UNSTEERED } from "../interventions/intervention.js";
import type { Readout, Trial } from "../readouts/readout.js";
import { layersOf, unitDoseOf, valueAlong } from "../vectors/layers.js";
import { COMPONENT_METHODS } from "../vectors/methods/methods.js";
import { definitionOf } from "../vectors/operations.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Context } from "./context.js";
import { taskNamed } from "./design.js";

export interface Grid {
  /** Ascending. */
  alphas: number[];
  bothSigns: boolean;
}

const SIGN_IS_NOISE_BELOW = 0.1;
// A low-rank edit is fitted at α = 1.
const LOW_RANK_GRID = [0, 0.6, 0.8, 1, 1.2, 1.5];

export function calibrationTrial(context: Context, vector: SteeringVector, pass: string, draws: Intervention[]): Trial {
  const { task, extraction, reduce } = vector;
  const { calibration: items } = readoutFor(context, vector).splits(extraction?.seed);
  const [phase, cacheGroup] = [context.phase(task, pass, extraction?.seed), `${task} calibration`];
  if (items.length > 0) return { phase, items, draws, reduce, cacheGroup };
  throw new FaithSteerError(`${task}: calibration needs 1 or more items, got 0. Give --alpha, or more data.`);
}

export function readoutFor({ design }: Context, { task }: SteeringVector): Readout {
  return taskNamed(design, task).readouts[0];
}

/** One grid for vectors that share their α*. A vector's other sign is the same as the other sign of α. */
export async function gridOf(context: Context, members: SteeringVector[]): Promise<Grid> {
  const [first] = members;
  const { extraction, reduce, method: name, madeBy: method = name } = first;
  const { grid, onlyRemoves, isIdleAtZero } = definitionOf(first);
  const isSignNoise =
    COMPONENT_METHODS.includes(method) &&
    members.some((member) => Math.abs(member.extraction?.cosineWithCaa as number) < SIGN_IS_NOISE_BELOW);
  const bothSigns = !onlyRemoves && (extraction ? isSignNoise : Boolean(reduce));
  // Weights can remove only the whole of a direction.
  if (context.settings.for && first.operation === "ablate") return { alphas: [1], bothSigns };
  if (first.lowRank)
    return {
      alphas: unique(LOW_RANK_GRID.flatMap((alpha) => (bothSigns ? [0 - alpha, alpha] : alpha))).sort((a, b) => a - b),
      bothSigns,
    };
  const [unitDoses, seen] = await Promise.all([
    Promise.all(members.map((member) => measureUnitDose(context, member))),
    Promise.all(isIdleAtZero ? [] : members.map((member) => valuesSeen(context, member))),
  ]);
  const doses = readoutFor(context, first).doses(extraction?.scale ?? "relative", method);
  const signed = bothSigns ? [...doses, ...doses.map((dose) => 0 - dose)] : doses;
  // Few figures, so that a reported α can be typed back.
  const inUnits = signed.map((dose) =>
    extraction ? dose : Number((dose / mean(unitDoses as number[])).toPrecision(3)),
  );
  const alphas = grid(
    inUnits,
    seen.flat().sort((a, b) => a - b),
  ).map((alpha) => (isIdleAtZero ? alpha : Number(alpha.toPrecision(4))));
  return { alphas: unique(alphas).sort((a, b) => a - b), bothSigns };
}

/** The dose at α = 1 of a vector that was not extracted here, and so does not know the residual's length. */
export async function measureUnitDose(context: Context, vector: SteeringVector): Promise<number | undefined> {
  if (vector.extraction || vector.lowRank) return undefined;
  const residualsAt = await readoutFor(context, vector).typicalResiduals(context, layersOf(vector));
  return unitDoseOf(vector, (layer) => mean(residualsAt(layer).map(norm)));
}

/** The value of p/‖v‖ at the end of each calibration prompt. */
async function valuesSeen(context: Context, vector: SteeringVector): Promise<number[]> {
  const trial = calibrationTrial(context, vector, "values of p", [UNSTEERED]);
  const residualsAt = await readoutFor(context, vector).lastResiduals(context, trial, layersOf(vector));
  const byLayer = new Map(layersOf(vector).map((layer) => [layer, residualsAt(layer)]));
  return trial.items.map((_, index) => valueAlong(vector, (layer) => byLayer.get(layer)?.[index] as Float32Array));
}
