import { cosine, difference, meanVector, norm } from "../base/algebra.js";
import { mean } from "../base/numbers.js";
import type { Score } from "../scoring/scorer.js";
import { type Directions, splitByLayer } from "../vectors/layers.js";

/** Align and LDC, from the residuals of the same prompts with and without steering. */
export function shiftDiagnostics(
  edits: Directions[],
  steered: Score[],
  base: Score[],
): Record<"align" | "alignCosine" | "ldc", number> {
  const shifts = steered.map(({ residuals }, i) => difference(residuals[0], base[i].residuals[0]));
  const meanShift = meanVector(shifts);
  // The way that the shift would point, if the blocks in between passed it on unchanged.
  const direction = meanVector(edits.flatMap(splitByLayer).map(({ values }) => values));
  return {
    align: mean(shifts.map(norm)),
    alignCosine: mean(shifts.map((shift) => cosine(shift, direction))),
    ldc: mean(shifts.map((shift) => cosine(shift, meanShift))),
  };
}

/** How far steering moves the residual at one of the readout's layers, as a share of its length. */
export function shiftShare(steered: Score[], base: Score[], place: number): number {
  const shifts = steered.map(({ residuals }, i) => norm(difference(residuals[place], base[i].residuals[place])));
  return mean(shifts) / mean(base.map(({ residuals }) => norm(residuals[place])));
}
