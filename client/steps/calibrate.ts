import { type Item, itemKey } from "../data/item.js";
import { splitTask } from "../data/splits.js";
import { FaithSteerError } from "../errors.js";
import { COMPONENT_METHODS } from "../methods/methods.js";
import { mean, quantile, sum } from "../numbers.js";
import { type Condition, steeringOf } from "../scoring/condition.js";
import type { Score } from "../scoring/scorer.js";
import { givenAlpha, requireKnown, type Settings } from "../settings.js";
import type { Calibration, SteeringVector } from "../steering-vector.js";
import { outcomesOf } from "../verdict/outcomes.js";
import { adoptVectors } from "./adopt-vectors.js";
import { alphaGrid, chooseAlpha, gridForDose } from "./choose-alpha.js";
import { phaseName } from "./phase-name.js";
import type { Study } from "./study.js";
import { measureUnitDoses } from "./unit-dose.js";

/** The vectors that share one α*: a single one, or a method's vectors for all pooled tasks. */
interface Sweep {
  vectors: SteeringVector[];
  bothSigns: boolean;
  curve: Calibration["curve"];
}

const POOLING_QUANTILE = 0.5;
const SIGN_IS_NOISE_BELOW = 0.1;

/** Gives each vector its α*: the one in the settings, or the one that it has, or else the best of the grid. */
export async function calibrate(study: Study, given: SteeringVector[]): Promise<SteeringVector[]> {
  const { settings } = study.design;
  const vectors = adoptVectors(study, given);
  checkAlphaNames(
    settings,
    vectors.map(({ method }) => method),
  );
  const fixedAlpha = (vector: SteeringVector): number | undefined =>
    givenAlpha(settings, vector.method) ?? vector.alpha;
  const swept = vectors.filter((vector) => fixedAlpha(vector) === undefined || settings.compareCalibration);
  const sweeps = groupIntoSweeps(swept, settings, await measureUnitDoses(study, swept));
  const itemsOf = await sweep(study, sweeps);

  return vectors.map((vector) => {
    const own = sweeps.find((candidate) => candidate.vectors.includes(vector));
    const result: SteeringVector = { ...vector, alpha: fixedAlpha(vector) };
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
      const { model, fingerprint } = study.model;
      result.calibratedOn = { model, fingerprint, seed: settings.seed, itemKeys: usedKeys };
    }
    const { task, method, layer, layers } = result;
    study.emit({
      kind: "calibrated",
      task,
      method,
      layer,
      layers,
      alpha: result.alpha as number,
      given: fixedAlpha(vector) !== undefined,
    });
    return result;
  });
}

export function checkAlphaNames({ alpha }: Settings, methods: string[]): void {
  if (typeof alpha === "object") requireKnown("alpha", Object.keys(alpha), [...new Set(methods)]);
}

export function requireCalibrationItems(task: string, items: Item[]): Item[] {
  if (items.length > 0) return items;
  throw new FaithSteerError(`${task}: calibration needs 1 or more items, got 0. Give --alpha, or more --data.`);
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

/** Fills in the curves: every point's APC, then option mass in rank order until each sweep's choice stands. */
async function sweep(study: Study, sweeps: Sweep[]): Promise<(vector: SteeringVector) => Item[]> {
  const { settings } = study.design;
  const splitKey = ({ task, extraction }: SteeringVector): string => `${extraction?.seed} ${task}`;
  const splits = new Map<string, { task: string; seed?: number; items: Item[] }>();
  for (const vector of sweeps.flatMap(({ vectors }) => vectors)) {
    if (splits.has(splitKey(vector))) continue;
    const { task, extraction } = vector;
    const { calibration } = splitTask(study.task(task), settings, extraction?.seed);
    splits.set(splitKey(vector), { task, seed: extraction?.seed, items: requireCalibrationItems(task, calibration) });
  }
  const itemsOf = (vector: SteeringVector): Item[] => splits.get(splitKey(vector))?.items as Item[];

  const measure = async (pointsOf: (own: Sweep) => Sweep["curve"], pass: string): Promise<boolean> => {
    const trials = sweeps.flatMap((own) =>
      pointsOf(own).flatMap((point) =>
        own.vectors.map((vector) => {
          const steering = steeringOf(vector, point.alpha, settings.positions);
          const condition: Condition = { steering, optionMass: pass === "option mass" || point.alpha === 0 };
          return { point, vector, condition, scores: [] as Score[] };
        }),
      ),
    );
    for (const [key, { task, seed, items }] of splits) {
      const own = trials.filter(({ vector }) => splitKey(vector) === key);
      if (own.length === 0) continue;
      const scoresOf = await study.scorer.score({
        phase: phaseName(study, task, pass, seed),
        prompts: await study.prompts(items),
        conditions: own.map(({ condition }) => condition),
        cacheGroup: `${task} calibration`,
      });
      for (const trial of own) trial.scores = scoresOf(trial.condition);
    }
    for (const point of new Set(trials.map((trial) => trial.point))) {
      const own = trials.filter((trial) => trial.point === point);
      const apcs = own.map(({ vector, scores }) => mean(outcomesOf(itemsOf(vector), scores).p));
      point.apc = quantile(
        apcs.sort((a, b) => a - b),
        POOLING_QUANTILE,
      );
      if (!own[0].condition.optionMass) continue;
      point.optionMass = mean(own.flatMap(({ scores }) => scores.map(({ optionMass }) => optionMass as number)));
    }
    return trials.length > 0;
  };

  await measure(({ curve }) => curve, "calibration");
  while (await measure(({ curve }) => chooseAlpha(curve).unmeasured, "option mass"));
  return itemsOf;
}
