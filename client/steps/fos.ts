import { type Item, nameItem } from "../data/item.js";
import { FaithSteerError } from "../errors.js";
import { mean, range, subtract } from "../numbers.js";
import type { Condition } from "../scoring/condition.js";
import type { Prompt } from "../scoring/prompts.js";
import type { Stressor } from "../stressors.js";
import { norm, randomDirection } from "../vectors.js";
import { phaseName } from "./phase-name.js";
import type { Study } from "./study.js";
import type { Subject } from "./subject.js";

export const FOS_PROBES = 64;

// The step as a share of the residual, and how far the slopes were then from autograd's.
const FINE = { step: 0.03, slopeError: 0.02 };
const COARSE = { step: 0.1, slopeError: 0.04 };

export function capabilityItems(study: Study): Item[] {
  return study.design.benchmarks.flatMap(({ parts }) => parts.flatMap(({ items }) => items));
}

/** The capability prompts, clean and under the diagnostic stressor if the run applies it. */
export async function fosPrompts(study: Study): Promise<Record<string, Prompt[]>> {
  const { settings, tasks, customStressors } = study.design;
  const items = capabilityItems(study);
  if (items.length === 0) throw new FaithSteerError("diagnostics: FOS needs a capability set, got none");
  const name = settings.diagnosticStressor;
  const stressor: Stressor | undefined = tasks.find(({ stressors }) => name in stressors)?.stressors[name];
  const untranslated = items.find(({ translation }) => !translation);
  if (name === "language" && !customStressors.includes(name) && untranslated) {
    throw new FaithSteerError(`${nameItem(untranslated)}: FOS under language needs a translation, got none`);
  }
  return {
    clean: await study.prompts(items),
    ...(stressor && { [name]: await study.prompts(items, [name, stressor]) }),
  };
}

/**
 * FOS without a backward pass. Central differences give the capability margin's slope along the vector, and
 * along random unit vectors, whose mean squared slope is the gradient's squared length over the width.
 */
export async function measureFos(study: Study, subjects: Subject[]): Promise<void> {
  const { width, precision } = study.model;
  if (!["f32", "f16", "bf16"].includes(precision)) {
    study.warn(
      `FOS is unreliable in ${precision}: rounding puts its slopes 28% or more off, which its error leaves out.`,
    );
  }
  const { step, slopeError } = ["f32", "f16"].includes(precision) ? FINE : COARSE;
  const items = capabilityItems(study);
  const probes = range(FOS_PROBES).map((index) => randomDirection(width, "fos", study.design.settings.seed, index));
  const layers = [...new Set(subjects.map(({ vector }) => vector.layer))];

  for (const [name, prompts] of Object.entries(await fosPrompts(study))) {
    study.progress.begin(phaseName(study, "capability", `FOS, ${name}`));
    const baseScores = await study.scorer.score(
      prompts,
      layers.map((residualLayer) => ({ residualLayer })),
    );
    const rivals = baseScores({}).map(({ logProbs }, index) => {
      const wrong = logProbs.with(items[index].target, -Infinity);
      return wrong.indexOf(Math.max(...wrong));
    });
    const epsilonAt = new Map(
      layers.map((layer) => {
        const lengths = baseScores({ residualLayer: layer }).map(({ residual }) => norm(residual as Float32Array));
        return [layer, step * mean(lengths)];
      }),
    );
    const nudges = (values: Float32Array, layer: number): Condition[] =>
      [1, -1].map((sign) => {
        const alpha = (sign * (epsilonAt.get(layer) as number)) / norm(values);
        return { steering: { values, layer, alpha, positions: "last" } };
      });
    const scoresOf = await study.scorer.score(prompts, [
      ...layers.flatMap((layer) => probes.flatMap((probe) => nudges(probe, layer))),
      ...subjects.flatMap(({ vector }) => nudges(vector.values, vector.layer)),
    ]);
    const slope = (values: Float32Array, layer: number): number => {
      const [up, down] = nudges(values, layer).map((nudge) =>
        scoresOf(nudge).map(({ logProbs }, index) => logProbs[items[index].target] - logProbs[rivals[index]]),
      );
      return mean(subtract(up, down)) / (2 * (epsilonAt.get(layer) as number));
    };

    for (const layer of layers) {
      const gradientLength = Math.sqrt(width * mean(probes.map((probe) => slope(probe, layer) ** 2)));
      const random = 1 / Math.sqrt(width);
      for (const { vector, evidence } of subjects.filter((subject) => subject.vector.layer === layer)) {
        const value = Math.min(1, Math.abs(slope(vector.values, layer)) / gradientLength);
        const standardError = Math.hypot(value / Math.sqrt(2 * FOS_PROBES), slopeError * Math.max(value, random));
        evidence.diagnostics[name] = { ...evidence.diagnostics[name], fos: { value, standardError, random } };
      }
    }
  }
}
