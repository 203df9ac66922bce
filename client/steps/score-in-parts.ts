import { layersOf } from "../exchange/layers.js";
import { chunks } from "../scoring/batches.js";
import type { Condition } from "../scoring/condition.js";
import type { Prompt } from "../scoring/prompts.js";
import type { Score } from "../scoring/scorer.js";
import type { Study } from "./study.js";

/** Scores as the scorer does, which sizes its calls for one direction in each condition, but allows for several. */
export async function scoreInParts(
  study: Study,
  prompts: Prompt[],
  conditions: Condition[],
  { keep = false } = {},
): Promise<(condition: Condition) => Score[]> {
  const { limits, width } = study.model;
  const mostLayers = Math.max(1, ...conditions.map(({ steering }) => (steering ? layersOf(steering).length : 1)));
  if (mostLayers === 1) return study.scorer.score(prompts, conditions, { keep });
  const mostDirections = Math.min(limits.steerings, limits.messageBytes / 8 / width);
  for (const part of chunks(conditions, Math.max(1, Math.floor(mostDirections / mostLayers)))) {
    await study.scorer.score(prompts, part, { keep: true });
  }
  return study.scorer.score(prompts, []);
}
