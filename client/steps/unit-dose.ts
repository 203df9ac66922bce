import { drawItems } from "../data/draw.js";
import { layersOf, unitDoseOf } from "../exchange/layers.js";
import { mean } from "../numbers.js";
import type { Prompt } from "../scoring/prompts.js";
import type { SteeringVector } from "../steering-vector.js";
import { norm } from "../vectors.js";
import type { DesignedTask } from "./design.js";
import { answerPrompts } from "./pairs.js";
import { phaseName } from "./phase-name.js";
import type { Study } from "./study.js";

export const RESIDUAL_PASS = "residual length";
const MOST_PAIRS = 50;

/** The pairs on which the residual's length is measured. Test items serve only where there are no others. */
export function residualPrompts(study: Study, { splits }: DesignedTask): Promise<Prompt[]> {
  const pool = [splits.extraction, splits.calibration].find(({ length }) => length > 0) ?? splits.test;
  const items = drawItems(pool, MOST_PAIRS, RESIDUAL_PASS, study.design.settings.seed);
  // Any wrong option does for a length.
  const paired = items.map((item) => ({ ...item, contrast: item.contrast ?? (item.target === 0 ? 1 : 0) }));
  return answerPrompts(study, paired);
}

/** The dose at α = 1 of each vector that was not extracted here, and so does not know the residual's length. */
export async function measureUnitDoses(study: Study, vectors: SteeringVector[]): Promise<Map<SteeringVector, number>> {
  const doses = new Map<SteeringVector, number>();
  for (const task of study.design.tasks) {
    const own = vectors.filter((vector) => vector.task === task.name && !vector.extraction);
    if (own.length === 0) continue;
    const prompts = await residualPrompts(study, task);
    const phase = phaseName(study, task.name, RESIDUAL_PASS);
    const residualOf = await study.scorer.capture(phase, prompts, [...new Set(own.flatMap(layersOf))]);
    const residualNormAt = (layer: number): number =>
      mean(prompts.flatMap((prompt) => [0, 1].map((label) => norm(residualOf(prompt, label, layer)))));
    for (const vector of own) doses.set(vector, unitDoseOf(vector, residualNormAt));
  }
  return doses;
}
