import { norm, randomDirection } from "../base/algebra.js";
import { FaithSteerError, SettingError } from "../base/errors.js";
import { mean, range, subtract } from "../base/numbers.js";
import { nameItem } from "../data/item.js";
import { type Intervention, steer, UNSTEERED } from "../interventions/intervention.js";
import type { Trial } from "../scoring/trial.js";
import { type Directions, layersOf, unitDoseOf } from "../vectors/layers.js";
import type { Evidence } from "../verdict/evidence.js";
import { CLEAN, under } from "../wordings/wording.js";
import { type Context, phaseName } from "./context.js";
import type { Design } from "./design.js";

const FOS_PROBES = 64;

// The step as a share of the residual, and how far the slopes were then from autograd's.
const FINE = { step: 0.03, slopeError: 0.02 };
const COARSE = { step: 0.1, slopeError: 0.04 };

/** The capability items, clean and under the diagnostic stressor if the run applies it, nudged along each direction. */
export function fosTrials(design: Design, vectors: Directions[]): (Trial & { name: string })[] {
  const { settings, tasks, benchmarks, customStressors } = design;
  const items = benchmarks.flatMap(({ parts }) => parts.flatMap(({ items }) => items));
  if (items.length === 0) throw new SettingError("diagnostics", "FOS needs a capability set, got none");
  const name = settings.diagnosticStressor;
  const stressor = tasks.find(({ stressors }) => name in stressors)?.stressors[name];
  const untranslated = items.find(({ translation }) => !translation);
  if (name === "language" && !customStressors.includes(name) && untranslated) {
    throw new FaithSteerError(`${nameItem(untranslated)}: FOS under language needs a translation, got none`);
  }
  const directions = [...probesOf(vectors, settings.seed).values(), vectors].flat();
  const interventions = directions.flatMap((along) => nudges(along, 1));
  return Object.entries({ clean: CLEAN, ...(stressor && { [name]: under(name, stressor) }) }).map(([name, wording]) => {
    return { name, phase: phaseName(design, "capability", `FOS, ${name}`), items, wording, interventions };
  });
}

/** Additions, whatever the vector's own operation. */
function nudges({ values, layer, layers }: Directions, alpha: number): Intervention[] {
  return [alpha, -alpha].map((signed) => steer({ values, layer, layers }, signed, "last"));
}

/** Random unit vectors for each set of layers that is steered. */
function probesOf(vectors: Directions[], seed: number): Map<string, Directions[]> {
  const byPlace = new Map(vectors.map((vector) => [layersOf(vector).join(), vector]));
  const probesLike = (vector: Directions): Directions[] =>
    range(FOS_PROBES).map((index) => ({
      ...vector,
      values: randomDirection(vector.values.length, "fos", seed, index),
    }));
  return new Map([...byPlace].map(([place, vector]) => [place, probesLike(vector)]));
}

/**
 * FOS without a backward pass. Central differences give the capability margin's slope along the vector, and
 * along random unit vectors, whose mean squared slope is the gradient's squared length over the width.
 * For several layers, the vector, the probes and the gradient each span all of them.
 */
export async function measureFos(context: Context, vectorOf: Map<Evidence, Directions>): Promise<void> {
  const { precision } = context.model;
  if (!["f32", "f16", "bf16"].includes(precision)) {
    context.warn(
      `FOS is unreliable in ${precision}: rounding puts its slopes 28% or more off, which its error leaves out.`,
    );
  }
  const { step, slopeError } = ["f32", "f16"].includes(precision) ? FINE : COARSE;
  const vectors = [...vectorOf.values()];
  const residualLayers = [...new Set(vectors.flatMap(layersOf))];
  const probes = probesOf(vectors, context.design.settings.seed);

  for (const trial of fosTrials(context.design, vectors)) {
    const { name, items, phase } = trial;
    const unsteered = {
      ...trial,
      phase: `${phase}, unsteered`,
      interventions: [UNSTEERED],
      readout: { residualLayers },
    };
    const base = (await context.runner.score(unsteered))(UNSTEERED);
    const rivals = base.map(({ logProbs }, index) => {
      const wrong = logProbs.with(items[index].target, -Infinity);
      return wrong.indexOf(Math.max(...wrong));
    });
    const lengths = residualLayers.map((_, place) => mean(base.map(({ residuals }) => norm(residuals[place]))));
    const alphaFor = (along: Directions): number =>
      step / unitDoseOf(along, (layer) => lengths[residualLayers.indexOf(layer)]);
    const interventions = trial.interventions.map(({ edits: [edit] }) =>
      steer(edit, edit.alpha * alphaFor(edit), "last"),
    );
    const scoresOf = await context.runner.score({ ...trial, interventions });
    const slope = (along: Directions): number => {
      const [up, down] = nudges(along, alphaFor(along)).map((nudge) =>
        scoresOf(nudge).map(({ logProbs }, index) => logProbs[items[index].target] - logProbs[rivals[index]]),
      );
      return mean(subtract(up, down)) / (2 * alphaFor(along) * norm(along.values));
    };

    const meanSquares = new Map(
      [...probes].map(([place, all]) => [place, mean(all.map((probe) => slope(probe) ** 2))]),
    );
    for (const [evidence, vector] of vectorOf) {
      const size = vector.values.length;
      const gradientLength = Math.sqrt(size * (meanSquares.get(layersOf(vector).join()) as number));
      const [value, random] = [Math.min(1, Math.abs(slope(vector)) / gradientLength), 1 / Math.sqrt(size)];
      const standardError = Math.hypot(value / Math.sqrt(2 * FOS_PROBES), slopeError * Math.max(value, random));
      evidence.diagnostics[name] = { ...evidence.diagnostics[name], fos: { value, standardError, random } };
    }
  }
}
