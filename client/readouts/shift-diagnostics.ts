import { cosine, difference, meanVector, norm } from "../base/algebra.js";
import { mean } from "../base/numbers.js";
import type { Score } from "../scoring/scorer.js";
import { type Directions, splitByLayer } from "../vectors/layers.js";

/** Align and LDC, from the residuals of the same prompts with and without steering. */
export function shiftDiagnostics(
  vector: Directions,
  steered: Score[],
  base: Score[],
): Record<"align" | "alignCosine" | "ldc", number> {
  const shifts = steered.map(({ residuals }, i) => difference(residuals[0], base[i].residuals[0]));
  const meanShift = meanVector(shifts);
  // The way that the shift would point, if the blocks in between passed it on unchanged.
  const direction = meanVector(splitByLayer(vector).map(({ values }) => values));
  return {
    align: mean(shifts.map(norm)),
    alignCosine: mean(shifts.map((shift) => cosine(shift, direction))),
    ldc: mean(shifts.map((shift) => cosine(shift, meanShift))),
  };
}
