import { type Item, nameItem } from "../data/item.js";
import { FaithSteerError } from "../errors.js";
import { type Directions, layersOf, unitDoseOf } from "../exchange/layers.js";
import { mean, range, subtract } from "../numbers.js";
import { type Condition, steeringOf } from "../scoring/condition.js";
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
 * For several layers, the vector, the probes and the gradient each span all of them.
 */
export async function measureFos(study: Study, subjects: Subject[]): Promise<void> {
  const { precision } = study.model;
  if (!["f32", "f16", "bf16"].includes(precision)) {
    study.warn(
      `FOS is unreliable in ${precision}: rounding puts its slopes 28% or more off, which its error leaves out.`,
    );
  }
  const { step, slopeError } = ["f32", "f16"].includes(precision) ? FINE : COARSE;
  const items = capabilityItems(study);
  const layers = [...new Set(subjects.flatMap(({ vector }) => layersOf(vector)))];
  const placeOf = ({ vector }: Subject): string => layersOf(vector).join();
  const places = [...new Set(subjects.map(placeOf))].map((place) => {
    const members = subjects.filter((subject) => placeOf(subject) === place);
    const [{ vector }] = members;
    const size = vector.values.length;
    const probes = range(FOS_PROBES).map((index): Directions => {
      return { ...vector, values: randomDirection(size, "fos", study.design.settings.seed, index) };
    });
    return { members, size, probes };
  });

  for (const [name, prompts] of Object.entries(await fosPrompts(study))) {
    const phase = phaseName(study, "capability", `FOS, ${name}`);
    const baseScores = await study.scorer.score({
      phase: `${phase}, unsteered`,
      prompts,
      conditions: layers.map((residualLayer) => ({ residualLayer })),
    });
    const rivals = baseScores({}).map(({ logProbs }, index) => {
      const wrong = logProbs.with(items[index].target, -Infinity);
      return wrong.indexOf(Math.max(...wrong));
    });
    const residualNorms = new Map(
      layers.map((layer) => {
        const lengths = baseScores({ residualLayer: layer }).map(({ residual }) => norm(residual as Float32Array));
        return [layer, mean(lengths)];
      }),
    );
    const alphaFor = (along: Directions): number =>
      step / unitDoseOf(along, (layer) => residualNorms.get(layer) as number);
    const nudges = (along: Directions): Condition[] =>
      [1, -1].map((sign) => ({ steering: steeringOf(along, sign * alphaFor(along), "last") }));
    const conditions = [
      ...places.flatMap(({ probes }) => probes.flatMap(nudges)),
      ...subjects.flatMap(({ vector }) => nudges(vector)),
    ];
    const scoresOf = await study.scorer.score({ phase, prompts, conditions });
    const slope = (along: Directions): number => {
      const [up, down] = nudges(along).map((nudge) =>
        scoresOf(nudge).map(({ logProbs }, index) => logProbs[items[index].target] - logProbs[rivals[index]]),
      );
      return mean(subtract(up, down)) / (2 * alphaFor(along) * norm(along.values));
    };

    for (const { members, size, probes } of places) {
      const gradientLength = Math.sqrt(size * mean(probes.map((probe) => slope(probe) ** 2)));
      const random = 1 / Math.sqrt(size);
      for (const { vector, evidence } of members) {
        const value = Math.min(1, Math.abs(slope(vector)) / gradientLength);
        const standardError = Math.hypot(value / Math.sqrt(2 * FOS_PROBES), slopeError * Math.max(value, random));
        evidence.diagnostics[name] = { ...evidence.diagnostics[name], fos: { value, standardError, random } };
      }
    }
  }
}
