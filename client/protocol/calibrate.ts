import { mean, quantile, sum } from "../base/numbers.js";
import { groupBy, unique } from "../base/records.js";
import type { Outcomes, Summary } from "../evidence/outcomes.js";
import { steer, UNSTEERED } from "../interventions/intervention.js";
import { rulesOf } from "../readouts/parts.js";
import type { Splits } from "../readouts/readout.js";
import { fixedAlpha, positionsOf } from "../settings/settings.js";
import { definitionOf, nameAction } from "../vectors/operations.js";
import type { Calibration, CalibrationPoint, SteeringVector } from "../vectors/steering-vector.js";
import { judgedName, keysUsedBy } from "../vectors/steering-vector.js";
import { adoptVectors } from "./adopt-vectors.js";
import { chooseAlpha } from "./choose-alpha.js";
import type { Context } from "./context.js";
import { calibrationTrial, gridOf, readoutFor } from "./grid.js";

const POOLING_QUANTILE = 0.5;

/** Gives each vector its α*: the one in the settings, or the one that it has, or else the best of the grid. */
export async function calibrate(context: Context, given: SteeringVector[]): Promise<SteeringVector[]> {
  const { settings } = context;
  const vectors = adoptVectors(context, given);
  const swept = vectors.filter((vector) => settings.compareCalibration || fixedAlpha(settings, vector) === undefined);
  // The vectors that share one α* are a single one, or a method's vectors for all the pooled tasks.
  const groups = groupBy(swept, (vector) => {
    const { task, method, extraction, reduce } = vector;
    return [
      settings.pool || task,
      readoutFor(context, vector).name,
      method,
      extraction?.seed,
      extraction?.scale,
      nameAction(vector),
      reduce,
    ];
  });
  const calibrations = await Promise.all(groups.map((members) => sweep(context, members)));

  return vectors.map((vector) => {
    const calibration: Calibration | undefined = calibrations[groups.findIndex((members) => members.includes(vector))];
    const fixed = fixedAlpha(settings, vector);
    const [alpha, positions] = [fixed ?? calibration.alpha, positionsOf(settings, vector)];
    // A stored curve holds only for the positions at which it was measured.
    const isMoved = positions !== (vector.positions ?? positions);
    const result = {
      ...vector,
      alpha,
      positions,
      calibration: calibration ?? (isMoved ? undefined : vector.calibration),
    };
    const isSetHere = calibration !== undefined || alpha !== vector.alpha || isMoved;
    if (isSetHere) result.pickedFrom = undefined;
    const used = calibration ? readoutFor(context, vector).splits(vector.extraction?.seed).calibration : [];
    if (isSetHere || !vector.calibratedOn) Object.assign(result, shapedBy(context, vector, used));
    const { method, layer, layers } = result;
    context.emit({
      kind: "calibrated",
      task: judgedName(vector),
      method,
      layer,
      layers,
      alpha,
      given: fixed !== undefined,
    });
    return result;
  });
}

/** Remembers the items that chose a vector's α, which must stay out of its test split. */
export function shapedBy(
  context: Context,
  vector: SteeringVector,
  items: Splits["calibration"],
): Partial<SteeringVector> {
  const { extraction } = vector;
  const itemKeys = unique([...keysUsedBy(vector), ...items.map((item) => readoutFor(context, vector).keysOf(item)[0])]);
  if (extraction) return { extraction: { ...extraction, itemKeys } };
  const { model, fingerprint } = context.model.info;
  return { calibratedOn: { model, fingerprint, seed: context.settings.seed, itemKeys } };
}

async function sweep(context: Context, members: SteeringVector[]): Promise<Calibration> {
  const { name } = readoutFor(context, members[0]);
  const { harmOf, summarise } = rulesOf({ readout: name });
  const { alphas, bothSigns } = await gridOf(context, members);
  const measure = async (alpha: number, withHarm: boolean, isUnsteered: boolean = false): Promise<CalibrationPoint> => {
    const read = async (vector: SteeringVector): Promise<Outcomes & Summary> => {
      const draw = isUnsteered ? UNSTEERED : steer(vector, alpha, positionsOf(context.settings, vector));
      const trial = { ...calibrationTrial(context, vector, "calibration", [draw]), withHarm };
      const outcomes = await readoutFor(context, vector).read(context, trial);
      return { ...outcomes, ...summarise(outcomes, outcomes) };
    };
    const each = await Promise.all(members.map(read));
    const pooled = (field: "optionMass" | "broken"): number | undefined =>
      each[0][field] === undefined ? undefined : mean(each.flatMap((own) => own.p.map(() => own[field] as number)));
    const apc = quantile(Float64Array.from(each, (own) => own.apc).sort(), POOLING_QUANTILE);
    return { alpha, apc, optionMass: pooled("optionMass"), broken: pooled("broken") };
  };
  const isIdle = (alpha: number): boolean => alpha === 0 && definitionOf(members[0]).isIdleAtZero;
  const [{ alpha: _, ...unsteered }, ...curve] = await Promise.all([
    measure(0, true, true),
    ...alphas.map((alpha) => measure(alpha, isIdle(alpha))),
  ]);
  // Harm can be costly to measure, so that is done in rank order, until the choice stands.
  for (;;) {
    const { choice, unmeasured } = chooseAlpha(curve, (point) => harmOf(point, unsteered));
    await Promise.all(unmeasured.map(async (point) => Object.assign(point, await measure(point.alpha, true))));
    if (unmeasured.length > 0) continue;
    const items = sum(members.map((vector) => calibrationTrial(context, vector, "", []).items.length));
    return { alpha: choice.alpha, items, curve, unsteered, bothSigns, readout: name };
  }
}
