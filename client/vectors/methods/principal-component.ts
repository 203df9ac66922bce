import { createRequire } from "node:module";
import { addScaled, dot, norm, randomDirection, scaled } from "../../base/algebra.js";
import { addCombination, project } from "./row-products.js";

const MOST_STEPS = 200;
const STEPS_BETWEEN_CHECKS = 5;
const RESIDUAL_TOLERANCE = 1e-6;

/**
 * The unit direction along which `rows` have the largest sum of squares, of either sign. Lanczos's method
 * needs only products with the rows, so the width-by-width covariance is never built.
 */
export function principalComponent(rows: Float64Array[]): Float64Array {
  const width = rows[0].length;
  // Random, and of unequal sizes, so as not to be at right angles to the answer.
  const start = Float64Array.from(randomDirection(width, "lanczos"), (value, index) => value * Math.sqrt(index + 2));
  const basis = [scaled(start, 1 / norm(start))];
  const diagonal: number[] = [];
  const offDiagonal: number[] = [];

  for (let step = 1; ; step++) {
    const latest = basis[step - 1];
    const next = new Float64Array(width);
    addCombination(next, project(rows, latest), rows);
    diagonal.push(dot(next, latest));
    // Twice, since rounding soon undoes one pass.
    for (const earlier of [...basis, ...basis]) addScaled(next, -dot(next, earlier), earlier);
    const length = norm(next);

    const exhausted = step === MOST_STEPS || length <= 1e-12 * Math.max(...diagonal);
    if (exhausted || step % STEPS_BETWEEN_CHECKS === 0) {
      const { value, weights } = largestEigenpair(diagonal, offDiagonal);
      if (exhausted || length * Math.abs(weights[step - 1]) <= RESIDUAL_TOLERANCE * value) {
        const component = new Float64Array(width);
        for (const [index, vector] of basis.entries()) addScaled(component, weights[index], vector);
        return component;
      }
    }
    offDiagonal.push(length);
    basis.push(scaled(next, 1 / length));
  }
}

function largestEigenpair(diagonal: number[], offDiagonal: number[]): { value: number; weights: number[] } {
  // It is slow to load, and most commands never get here.
  const { EigenvalueDecomposition, Matrix }: typeof import("ml-matrix") = createRequire(import.meta.url)("ml-matrix");
  const matrix = Matrix.diag(diagonal);
  for (const [index, value] of offDiagonal.entries()) matrix.set(index, index + 1, value).set(index + 1, index, value);
  const { realEigenvalues, eigenvectorMatrix } = new EigenvalueDecomposition(matrix, { assumeSymmetric: true });
  const value = Math.max(...realEigenvalues);
  return { value, weights: eigenvectorMatrix.getColumn(realEigenvalues.indexOf(value)) };
}
