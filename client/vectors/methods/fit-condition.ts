import { inverse, Matrix } from "ml-matrix";
import { addScaled, centred, dot, meanVector } from "../../base/algebra.js";
import { mean, sum, variance } from "../../base/numbers.js";
import type { When } from "../steering-vector.js";

// As a share of the mean squared length of the centred residuals.
const RIDGE = 0.1;

/**
 * Separates the prompts that should be steered from the others, by ridge regression on their residuals. The threshold
 * and the `separation`, in standard deviations, come from each prompt's score with that prompt left out of the fit.
 */
export function fitCondition(
  residuals: Float32Array[],
  shouldFire: boolean[],
): Pick<When, "direction" | "threshold"> & { separation: number } {
  const rows = centred(residuals);
  const share = mean(shouldFire.map(Number));
  const targets = shouldFire.map((isOn) => Number(isOn) - share);
  const gram = new Matrix(rows.map((a) => rows.map((b) => dot(a, b))));
  const scale = mean(gram.diag());
  // The constant stands for the intercept, which is fitted too when a prompt is left out.
  const inverted = inverse(gram.add(scale).add(Matrix.eye(rows.length).mul(RIDGE * scale)));
  const weights = inverted.mmul(Matrix.columnVector(targets)).getColumn(0);
  const leftOut = targets.map((target, index) => target - weights[index] / inverted.get(index, index));
  const [off, on] = [false, true].map((side) => leftOut.filter((_, index) => shouldFire[index] === side));

  const direction = new Float32Array(residuals[0].length);
  for (const [index, row] of rows.entries()) addScaled(direction, weights[index], row);
  const threshold = (mean(on) + mean(off)) / 2 - scale * sum(weights) + dot(direction, meanVector(residuals));
  return { direction, threshold, separation: (mean(on) - mean(off)) / Math.sqrt((variance(on) + variance(off)) / 2) };
}
