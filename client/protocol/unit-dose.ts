import { norm } from "../base/algebra.js";
import { mean } from "../base/numbers.js";
import { drawItems } from "../data/draw.js";
import { UNSTEERED } from "../interventions/intervention.js";
import type { Trial } from "../scoring/trial.js";
import { layersOf, unitDoseOf } from "../vectors/layers.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { PAIR } from "../wordings/wording.js";
import { type Context, phaseName } from "./context.js";
import type { Design } from "./design.js";

const PASS = "residual length";
const MOST_PAIRS = 50;

/** For each task with a vector that was not extracted here, and so does not know the residual's length. */
export function lengthTrials(design: Design, vectors: SteeringVector[]): Map<string, Trial> {
  const trials = new Map<string, Trial>();
  for (const { name, splits } of design.tasks.filter(({ writing }) => !writing?.isAlone)) {
    const labelLayers = [...new Set(vectors.filter((one) => one.task === name && !one.extraction).flatMap(layersOf))];
    if (labelLayers.length === 0) continue;
    // Test items serve only where there are no others, and any wrong option does for a length.
    const pool = [splits.extraction, splits.calibration].find(({ length }) => length > 0) ?? splits.test;
    const drawn = drawItems(pool, MOST_PAIRS, PASS, design.settings.seed);
    const items = drawn.map((item) => ({ ...item, contrast: item.contrast ?? (item.target === 0 ? 1 : 0) }));
    const phase = phaseName(design, name, PASS);
    trials.set(name, { phase, items, wording: PAIR, interventions: [UNSTEERED], readout: { labelLayers } });
  }
  return trials;
}

/** The dose at α = 1 of each of those vectors. */
export async function measureUnitDoses(
  context: Context,
  vectors: SteeringVector[],
): Promise<Map<SteeringVector, number>> {
  const doses = new Map<SteeringVector, number>();
  for (const [task, trial] of lengthTrials(context.design, vectors)) {
    const residualsAt = await context.runner.capture(trial);
    const normAt = (layer: number): number => mean([0, 1].flatMap((label) => residualsAt(label, layer).map(norm)));
    for (const one of vectors) if (one.task === task && !one.extraction) doses.set(one, unitDoseOf(one, normAt));
  }
  return doses;
}
