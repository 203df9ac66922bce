import { addScaled, dot, meanVector, norm, type Vector } from "../../base/algebra.js";
import { FaithSteerError } from "../../base/errors.js";
import { sum } from "../../base/numbers.js";
import { addCombination, project } from "./row-products.js";

const MOST_NEWTON_STEPS = 200;
const MOST_INNER_STEPS = 100;
// The penalty makes the objective 1-strongly convex in the weights, so this also bounds their relative error.
const GRADIENT_TOLERANCE = 1e-3;

const sigmoid = (x: number): number => 1 / (1 + Math.exp(-x));
const softplus = (x: number): number => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));

/**
 * The weights that minimise ½‖w‖² + Σ log(1 + exp(−y(w·x + b))), which is scikit-learn's L2 objective at C = 1,
 * by Newton's method with conjugate gradients. The last coordinate is the intercept, which has no penalty.
 */
export function logisticWeights(positive: Vector[], negative: Vector[]): Float64Array {
  const width = positive[0].length;
  const rows = signedRows(positive, negative);
  const solution = new Float64Array(width + 1);
  const weights = solution.subarray(0, width);
  const margins = new Float64Array(rows.length);

  for (let step = 0; step < MOST_NEWTON_STEPS; step++) {
    const gradient = penaltyGradient(solution);
    const slopes = margins.map((margin) => -sigmoid(-margin));
    addCombination(gradient, slopes, rows);
    if (norm(gradient) <= GRADIENT_TOLERANCE * norm(weights)) return weights;

    const curvatures = margins.map((margin) => sigmoid(margin) * sigmoid(-margin));
    const direction = newtonDirection(rows, curvatures, gradient);
    const marginChanges = project(rows, direction);
    const objective = (size: number): number =>
      sum(weights.map((weight, i) => (weight + size * direction[i]) ** 2)) / 2 +
      sum(margins.map((margin, i) => softplus(-margin - size * marginChanges[i])));
    let size = 1;
    // Separable data wants longer steps than Newton's.
    while (objective(2 * size) < objective(size)) size *= 2;
    while (objective(size) > objective(0) && size > 1e-10) size /= 2;
    addScaled(solution, size, direction);
    addScaled(margins, size, marginChanges);
  }
  throw new FaithSteerError(`the logistic regression did not converge in ${MOST_NEWTON_STEPS} steps`);
}

/** Each row times its label, with the intercept's column appended. Centring only moves the intercept. */
function signedRows(positive: Vector[], negative: Vector[]): Float64Array[] {
  const rows = [...positive, ...negative];
  const centre = meanVector(rows);
  return rows.map((row, index) => {
    const sign = index < positive.length ? 1 : -1;
    const signed = new Float64Array(row.length + 1);
    for (let i = 0; i < row.length; i++) signed[i] = sign * (row[i] - centre[i]);
    return signed.fill(sign, -1);
  });
}

function penaltyGradient(point: Float64Array): Float64Array {
  return point.slice().fill(0, -1);
}

function newtonDirection(rows: Float64Array[], curvatures: Float64Array, gradient: Float64Array): Float64Array {
  const direction = new Float64Array(gradient.length);
  const residual = gradient.map((value) => -value);
  const search = residual.slice();
  // Rows far from the boundary barely bend the objective, and an inexact direction only costs a step.
  const floor = 1e-4 * curvatures.reduce((a, b) => Math.max(a, b));
  const near = rows.filter((_, index) => curvatures[index] >= floor);
  const bends = curvatures.filter((curvature) => curvature >= floor);
  let squares = dot(residual, residual);
  const enough = 0.01 * squares;

  for (let step = 0; step < MOST_INNER_STEPS && squares > enough; step++) {
    const bent = penaltyGradient(search);
    const factors = project(near, search).map((product, index) => product * bends[index]);
    addCombination(bent, factors, near);
    const size = squares / dot(search, bent);
    addScaled(direction, size, search);
    addScaled(residual, -size, bent);
    const previous = squares;
    squares = dot(residual, residual);
    for (let i = 0; i < search.length; i++) search[i] = residual[i] + (squares / previous) * search[i];
  }
  return direction;
}
