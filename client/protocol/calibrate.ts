import { mean, quantile, sum } from "../base/numbers.js";
import { type Item, itemKey } from "../data/item.js";
import { steer, UNSTEERED } from "../interventions/intervention.js";
import { meanOptionMass, outcomesOf } from "../readouts/choice.js";
import type { Score } from "../scoring/scorer.js";
import type { Trial } from "../scoring/trial.js";
import { definitionOf, nameAction } from "../vectors/operations.js";
import type { Calibration, SteeringVector } from "../vectors/steering-vector.js";
import { adoptVectors } from "./adopt-vectors.js";
import { positionsOf } from "./as-asked.js";
import { chooseAlpha } from "./choose-alpha.js";
import type { Context } from "./context.js";
import { type Design, taskNamed } from "./design.js";
import { calibrationTrial, gridOf, type Readings, takeReadings, valueTrials } from "./grid.js";
import { judgedName, lessItem } from "./reduce.js";
import { fixedAlpha, type Settings } from "./settings.js";
import { splitTask } from "./splits.js";
import { calibrateOnText } from "./text/calibrate-text.js";
import { questionKey, type TextDesign } from "./text/design-text.js";

type Point = Calibration["curve"][number];

/** The vectors that share one α*: a single one, or a method's vectors for all pooled tasks. */
interface Sweep {
  vectors: SteeringVector[];
  bothSigns: boolean;
  curve: Point[];
  /** It may be one of the curve's points. */
  unsteered: Point;
}

type PointsOf = (sweep: Sweep) => Point[];
type Tried = { point: Point; vector: SteeringVector; isUnsteered: boolean };

const POOLING_QUANTILE = 0.5;
const everyPoint: PointsOf = ({ curve, unsteered }) => [...new Set([...curve, unsteered])];

/** Gives each vector its α*: the one in the settings, or the one that it has, or else the best of the grid. */
export async function calibrate(context: Context, given: SteeringVector[]): Promise<SteeringVector[]> {
  const { design } = context;
  const { settings } = design;
  const vectors = adoptVectors(context, given);
  const swept = vectors.filter((vector) => isSwept(design, vector));
  const onText = new Map<SteeringVector, Calibration>();
  for (const vector of vectors.filter((one) => fixedAlpha(settings, one) === undefined)) {
    const { writing } = taskNamed(design, vector.task);
    if (writing?.isAlone) onText.set(vector, await calibrateOnText(context, vector, writing));
  }
  const sweeps = groupIntoSweeps(swept, settings, await takeReadings(context, swept));
  await measure(context, sweeps, "calibration", everyPoint);
  // Option mass is measured in rank order, until each sweep's choice stands.
  while (
    await measure(context, sweeps, "option mass", ({ curve, unsteered }) => chooseAlpha(curve, unsteered).unmeasured)
  );
  const itemsOf = ({ task, extraction }: SteeringVector): Item[] =>
    splitTask(taskNamed(design, task), settings, extraction?.seed).calibration;

  return vectors.map((vector) => {
    const own = sweeps.find((candidate) => candidate.vectors.includes(vector));
    const result: SteeringVector = { ...vector, alpha: fixedAlpha(settings, vector) };
    const usedKeys = own ? itemsOf(vector).map(itemKey) : [];
    if (own) {
      const { alpha } = chooseAlpha(own.curve, own.unsteered).choice;
      const items = sum(own.vectors.map((member) => itemsOf(member).length));
      result.alpha ??= alpha;
      result.calibration = { alpha, items, curve: own.curve, bothSigns: own.bothSigns };
      const { alpha: _, ...unsteered } = own.unsteered;
      if (!own.curve.includes(own.unsteered)) result.calibration.unsteered = unsteered;
    }
    const written = onText.get(vector);
    if (written) {
      Object.assign(result, { alpha: written.alpha, calibration: written });
      const { calibration } = taskNamed(design, vector.task).writing as TextDesign;
      usedKeys.push(...calibration.map(({ ask }) => questionKey(ask)));
    }
    const isSetHere = own !== undefined || result.alpha !== vector.alpha;
    if (isSetHere) result.pickedFrom = undefined;
    if (isSetHere || !vector.positions) result.positions = positionsOf(design, vector);
    if (isSetHere || !vector.calibratedOn) Object.assign(result, shapedBy(context, vector, usedKeys));
    const { method, layer, layers, alpha } = result as Required<SteeringVector>;
    context.emit({
      kind: "calibrated",
      task: judgedName(vector),
      method,
      layer,
      layers,
      alpha,
      given: fixedAlpha(settings, vector) !== undefined,
    });
    return result;
  });
}

/** Remembers the items that chose a vector's α, which must stay out of its test split. */
export function shapedBy(
  { model, design }: Context,
  { extraction }: SteeringVector,
  itemKeys: string[],
): Partial<SteeringVector> {
  if (extraction)
    return { extraction: { ...extraction, itemKeys: [...new Set([...extraction.itemKeys, ...itemKeys])] } };
  return { calibratedOn: { model: model.model, fingerprint: model.fingerprint, seed: design.settings.seed, itemKeys } };
}

/** The trials that calibration will need, if the first choice of each sweep stands. */
export function calibrationTrials(design: Design, vectors: SteeringVector[]): Trial[] {
  const swept = vectors.filter((vector) => isSwept(design, vector));
  const sweeps = groupIntoSweeps(swept, design.settings);
  return [
    ...new Set(valueTrials(design, swept).values()),
    ...sweepTrials(design, sweeps, "calibration", everyPoint).keys(),
    ...sweepTrials(design, sweeps, "option mass", ({ curve }) => curve.slice(-1)).keys(),
  ];
}

function isSwept(design: Design, vector: SteeringVector): boolean {
  if (taskNamed(design, vector.task).writing?.isAlone) return false;
  return design.settings.compareCalibration || fixedAlpha(design.settings, vector) === undefined;
}

function groupIntoSweeps(vectors: SteeringVector[], { pool }: Settings, readings?: Readings): Sweep[] {
  const keyOf = ({ task, method, extraction, ...use }: SteeringVector): string =>
    JSON.stringify([pool || task, method, extraction?.seed, extraction?.scale, nameAction(use), use.reduce]);
  return [...new Set(vectors.map(keyOf))].map((key) => {
    const members = vectors.filter((vector) => keyOf(vector) === key);
    const { alphas, bothSigns } = gridOf(members, readings);
    const curve = alphas.map((alpha) => ({ alpha, apc: Number.NaN }));
    const idle = curve.find(({ alpha }) => alpha === 0 && definitionOf(members[0]).isIdleAtZero);
    return { vectors: members, bothSigns, curve, unsteered: idle ?? { alpha: 0, apc: Number.NaN } };
  });
}

/** For each task and seed, the chosen points of its vectors, and those among them that get option mass. */
function sweepTrials(design: Design, sweeps: Sweep[], pass: string, pointsOf: PointsOf): Map<Trial, Tried[]> {
  const all = sweeps.flatMap((own) =>
    pointsOf(own).flatMap((point) =>
      own.vectors.map((vector) => ({ point, vector, isUnsteered: point === own.unsteered })),
    ),
  );
  const splitOf = ({ task, extraction }: SteeringVector): string => `${extraction?.seed} ${task}`;
  const trials = new Map<Trial, Tried[]>();
  for (const split of new Set(all.map(({ vector }) => splitOf(vector)))) {
    const own = all.filter(({ vector }) => splitOf(vector) === split);
    const { task, extraction } = own[0].vector;
    const trial = calibrationTrial(design, taskNamed(design, task), extraction?.seed, pass, []);
    for (const optionMass of [false, true]) {
      const some = own.filter(({ isUnsteered }) => optionMass === (pass === "option mass" || isUnsteered));
      const interventions = some.map(({ point, vector, isUnsteered }) =>
        isUnsteered ? UNSTEERED : steer(vector, point.alpha, positionsOf(design, vector)),
      );
      trials.set({ ...trial, interventions, readout: { optionMass } }, some);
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
    for (const [trial, tried] of trials) {
      for (const [index, scores] of trial.interventions.map(await scored(trial)).entries()) {
        const { point, vector } = tried[index];
        const apc = mean(outcomesOf(vector.reduce ? trial.items.map(lessItem) : trial.items, scores).p);
        found.set(point, [...(found.get(point) ?? []), { apc, scores: trial.readout?.optionMass ? scores : [] }]);
      }
    }
  });
  for (const [point, own] of found) {
    point.apc = quantile(Float64Array.from(own, ({ apc }) => apc).sort(), POOLING_QUANTILE);
    if (own[0].scores.length > 0) point.optionMass = meanOptionMass(own.flatMap(({ scores }) => scores));
  }
  return found.size > 0;
}
