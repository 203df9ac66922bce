import { mean } from "../numbers.js";
import type { Score } from "../scoring/scorer.js";
import { cosine, difference, meanVector, norm } from "../vectors.js";
import type { Diagnostics } from "../verdict/evidence.js";

/** Align and LDC, from the residuals of the same prompts with and without steering. */
export function shiftDiagnostics(vector: Float32Array, steered: Score[], base: Score[]): Diagnostics {
  const shifts = steered.map(({ residual }, i) =>
    difference(residual as Float32Array, base[i].residual as Float32Array),
  );
  const meanShift = meanVector(shifts);
  return {
    align: mean(shifts.map(norm)),
    alignCosine: mean(shifts.map((shift) => cosine(shift, vector))),
    ldc: mean(shifts.map((shift) => cosine(shift, meanShift))),
  };
}
