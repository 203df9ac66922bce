import { type Directions, splitByLayer } from "../exchange/layers.js";
import { mean } from "../numbers.js";
import type { Score } from "../scoring/scorer.js";
import { cosine, difference, meanVector, norm } from "../vectors.js";
import type { Diagnostics } from "../verdict/evidence.js";

/** Align and LDC, from the residuals of the same prompts with and without steering. */
export function shiftDiagnostics(vector: Directions, steered: Score[], base: Score[]): Diagnostics {
  const shifts = steered.map(({ residual }, i) =>
    difference(residual as Float32Array, base[i].residual as Float32Array),
  );
  const meanShift = meanVector(shifts);
  // The way that the shift would point, if the blocks in between passed it on unchanged.
  const direction = meanVector(splitByLayer(vector).map(({ values }) => values));
  return {
    align: mean(shifts.map(norm)),
    alignCosine: mean(shifts.map((shift) => cosine(shift, direction))),
    ldc: mean(shifts.map((shift) => cosine(shift, meanShift))),
  };
}
