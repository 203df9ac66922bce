import { FaithSteerError } from "../base/errors.js";
import { mean, quantile, sum } from "../base/numbers.js";
import { type Item, itemKey } from "../data/item.js";
import { type Intervention, steer } from "../interventions/intervention.js";
import { meanOptionMass, outcomesOf } from "../readouts/choice.js";
import type { Score } from "../scoring/scorer.js";
import type { Trial } from "../scoring/trial.js";
import { COMPONENT_METHODS } from "../vectors/methods/methods.js";
import type { Calibration, SteeringVector } from "../vectors/steering-vector.js";
import { CLEAN } from "../wordings/wording.js";
import { adoptVectors } from "./adopt-vectors.js";
import { alphaGrid, chooseAlpha, gridForDose } from "./choose-alpha.js";
import { type Context, phaseName } from "./context.js";
import { type Design, type DesignedTask, taskNamed } from "./design.js";
import { fixedAlpha, type Settings } from "./settings.js";
import { splitTask } from "./splits.js";
import { measureUnitDoses } from "./unit-dose.js";

/** The vectors that share one α*: a single one, or a method's vectors for all pooled tasks. */
interface Sweep {
  vectors: SteeringVector[];
  bothSigns: boolean;
  curve: Calibration["curve"];
}

type Point = Calibration["curve"][number];
type PointsOf = (sweep: Sweep) => Point[];

const POOLING_QUANTILE = 0.5;
const SIGN_IS_NOISE_BELOW = 0.1;

/** Gives each vector its α*: the one in the settings, or the one that it has, or else the best of the grid. */
export async function calibrate(context: Context, given: SteeringVector[]): Promise<SteeringVector[]> {
  const { design } = context;
  const { settings } = design;
  const vectors = adoptVectors(context, given);
  const swept = vectors.filter((vector) => isSwept(settings, vector));
  const sweeps = groupIntoSweeps(swept, settings, await measureUnitDoses(context, swept));
  await measure(context, sweeps, "calibration", ({ curve }) => curve);
  // Option mass is measured in rank order, until each sweep's choice stands.
  while (await measure(context, sweeps, "option mass", ({ curve }) => chooseAlpha(curve).unmeasured));
  const itemsOf = ({ task, extraction }: SteeringVector): Item[] =>
    splitTask(taskNamed(design, task), settings, extraction?.seed).calibration;

  return vectors.map((vector) => {
    const own = sweeps.find((candidate) => candidate.vectors.includes(vector));
    const result: SteeringVector = { ...vector, alpha: fixedAlpha(settings, vector) };
    const usedKeys = own ? itemsOf(vector).map(itemKey) : [];
    if (own) {
      const { alpha } = chooseAlpha(own.curve).choice;
      const items = sum(own.vectors.map((member) => itemsOf(member).length));
      result.alpha ??= alpha;
      result.calibration = { alpha, items, curve: own.curve, bothSigns: own.bothSigns };
    }
    const isSetHere = own !== undefined || result.alpha !== vector.alpha;
    if (isSetHere || !vector.positions) result.positions = settings.positions;
    if (vector.extraction) {
      result.extraction = {
        ...vector.extraction,
        itemKeys: [...new Set([...vector.extraction.itemKeys, ...usedKeys])],
      };
    } else if (isSetHere || !vector.calibratedOn) {
      const { model, fingerprint } = context.model;
      result.calibratedOn = { model, fingerprint, seed: settings.seed, itemKeys: usedKeys };
    }
    const { task, method, layer, layers, alpha } = result as Required<SteeringVector>;
    context.emit({
      kind: "calibrated",
      task,
      method,
      layer,
      layers,
      alpha,
      given: fixedAlpha(settings, vector) !== undefined,
    });
    return result;
  });
}

/** The trials that calibration will need, if the first choice of each sweep stands. */
export function calibrationTrials(design: Design, vectors: SteeringVector[]): Trial[] {
  const swept = vectors.filter((vector) => isSwept(design.settings, vector));
  const sweeps = groupIntoSweeps(swept, design.settings, new Map(swept.map((vector) => [vector, 1])));
  return [
    ...sweepTrials(design, sweeps, "calibration", ({ curve }) => curve).keys(),
    ...sweepTrials(design, sweeps, "option mass", ({ curve }) => curve.slice(-1)).keys(),
  ];
}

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

function isSwept(settings: Settings, vector: SteeringVector): boolean {
  return settings.compareCalibration || fixedAlpha(settings, vector) === undefined;
}

function groupIntoSweeps(
  vectors: SteeringVector[],
  { pool }: Settings,
  unitDoses: Map<SteeringVector, number>,
): Sweep[] {
  const keyOf = ({ task, method, extraction }: SteeringVector): string =>
    JSON.stringify([pool || task, method, extraction?.seed, extraction?.scale]);
  return [...new Set(vectors.map(keyOf))].map((key) => {
    const members = vectors.filter((vector) => keyOf(vector) === key);
    const [{ extraction, method: name, madeBy: method = name }] = members;
    const bothSigns =
      extraction !== undefined &&
      COMPONENT_METHODS.includes(method) &&
      members.some((member) => Math.abs(member.extraction?.cosineWithCaa as number) < SIGN_IS_NOISE_BELOW);
    const grid = extraction
      ? alphaGrid(method, extraction.scale, bothSigns)
      : gridForDose(mean(members.map((member) => unitDoses.get(member) as number)));
    const curve = grid.map((alpha) => ({ alpha, apc: Number.NaN }));
    return { vectors: members, bothSigns, curve };
  });
}

/** For each task and seed, the chosen points of its vectors, and those among them that get option mass. */
function sweepTrials(design: Design, sweeps: Sweep[], pass: string, pointsOf: PointsOf): Map<Trial, Point[]> {
  const all = sweeps.flatMap((own) =>
    pointsOf(own).flatMap((point) => own.vectors.map((vector) => ({ point, vector }))),
  );
  const splitOf = ({ task, extraction }: SteeringVector): string => `${extraction?.seed} ${task}`;
  const trials = new Map<Trial, Point[]>();
  for (const split of new Set(all.map(({ vector }) => splitOf(vector)))) {
    const own = all.filter(({ vector }) => splitOf(vector) === split);
    const { task, extraction } = own[0].vector;
    const trial = calibrationTrial(design, taskNamed(design, task), extraction?.seed, pass, []);
    for (const optionMass of [false, true]) {
      const some = own.filter(({ point }) => optionMass === (pass === "option mass" || point.alpha === 0));
      const interventions = some.map(({ point, vector }) => steer(vector, point.alpha, design.settings.positions));
      trials.set(
        { ...trial, interventions, readout: { optionMass } },
        some.map(({ point }) => point),
      );
    }
  }
  return trials;
}

/** Fills in those points of the curves, and says whether there were any. */
async function measure(
  { design, runner }: Context,
  sweeps: Sweep[],
  pass: string,
  pointsOf: PointsOf,
): Promise<boolean> {
  const trials = sweepTrials(design, sweeps, pass, pointsOf);
  const found = new Map<Point, { apc: number; scores: Score[] }[]>();
  await runner.scoreAll([...trials.keys()], async (scored) => {
    for (const [trial, points] of trials) {
      for (const [index, scores] of trial.interventions.map(await scored(trial)).entries()) {
        const one = { apc: mean(outcomesOf(trial.items, scores).p), scores: trial.readout?.optionMass ? scores : [] };
        found.set(points[index], [...(found.get(points[index]) ?? []), one]);
      }
    }
  });
  for (const [point, own] of found) {
    point.apc = quantile(Float64Array.from(own, ({ apc }) => apc).sort(), POOLING_QUANTILE);
    if (own[0].scores.length > 0) point.optionMass = meanOptionMass(own.flatMap(({ scores }) => scores));
  }
  return found.size > 0;
}
