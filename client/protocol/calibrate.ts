import { mean, quantile, range } from "../base/numbers.js";
import { groupBy, unique } from "../base/records.js";
import type { Outcomes, Summary } from "../evidence/outcomes.js";
import { scoresOf } from "../evidence/outcomes.js";
import type { Intervention } from "../interventions/intervention.js";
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
import type { Standing } from "./race.js";
import { dueAnotherLook } from "./race.js";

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

/** One strength in the race, with the unsteered model on the same items. */
interface Entrant extends CalibrationPoint, Standing {
  unsteered: Omit<CalibrationPoint, "alpha">;
}

/** Races the grid's strengths. Those that are not clearly beaten get more items, until one is left or the items are. */
async function sweep(context: Context, members: SteeringVector[]): Promise<Calibration> {
  const readout = readoutFor(context, members[0]);
  const rules = rulesOf({ readout: readout.name });
  const { alphas, bothSigns } = await gridOf(context, members);
  const trials = members.map((vector) => calibrationTrial(context, vector, "calibration", []));
  const looks = readout.looks("calibration", Math.max(...trials.map(({ items }) => items.length)));
  const pointOf = async (steering: (vector: SteeringVector) => Intervention, look: number, withHarm: boolean) => {
    const read = async (vector: SteeringVector, index: number): Promise<Outcomes & Summary> => {
      const trial = {
        ...trials[index],
        items: trials[index].items.slice(0, looks[look]),
        draws: [steering(vector)],
        withHarm,
      };
      const outcomes = await readoutFor(context, vector).read(context, trial);
      return { ...outcomes, ...rules.summarise(outcomes, outcomes) };
    };
    const each = await Promise.all(members.map(read));
    const pooled = (field: "optionMass" | "broken"): number | undefined =>
      each[0][field] === undefined ? undefined : mean(each.flatMap((own) => own.p.map(() => own[field] as number)));
    const apc = quantile(Float64Array.from(each, (own) => own.apc).sort(), POOLING_QUANTILE);
    // Item by item across the tasks, so that a shorter list is the start of a longer one.
    const scores = range(looks[look]).flatMap((place) => each.flatMap((own) => scoresOf(own)[place] ?? []));
    return { apc, optionMass: pooled("optionMass"), broken: pooled("broken"), items: scores.length, scores };
  };
  const measure = async (alpha: number, look: number, withHarm: boolean): Promise<Entrant> => {
    const [{ scores: _, ...unsteered }, own] = await Promise.all([
      pointOf(() => UNSTEERED, look, true),
      pointOf((vector) => steer(vector, alpha, positionsOf(context.settings, vector)), look, withHarm),
    ]);
    return { alpha, ...own, look, unsteered };
  };
  const harmOf = (entrant: Entrant): number | undefined => rules.harmOf(entrant, entrant.unsteered);
  const isIdle = (alpha: number): boolean => alpha === 0 && definitionOf(members[0]).isIdleAtZero;
  const curve = await Promise.all(alphas.map((alpha) => measure(alpha, 0, isIdle(alpha))));
  for (;;) {
    const { choice, unmeasured } = chooseAlpha(curve, harmOf);
    const behind = context.isDryRun ? [] : dueAnotherLook(curve, choice, looks.length, (one) => harmOf(one) ?? 0);
    // Harm can be costly to measure, so that is done in rank order, until the choice stands.
    const [next, step] = unmeasured.length > 0 ? [unmeasured, 0] : [behind, 1];
    await Promise.all(next.map(async (one) => Object.assign(one, await measure(one.alpha, one.look + step, true))));
    if (next.length > 0) continue;
    const points = curve.map(({ look: _, scores: __, unsteered: ___, ...point }) => point);
    return {
      // A dry run's stand-ins all tie, and at α = 0 it would count no steered tokens.
      alpha: context.isDryRun ? Math.max(...alphas) : choice.alpha,
      items: choice.scores.length,
      curve: points,
      unsteered: choice.unsteered,
      bothSigns,
      readout: readout.name,
    };
  }
}
