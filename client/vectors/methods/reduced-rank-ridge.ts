import { EigenvalueDecomposition, Matrix } from "ml-matrix";
import {
  addScaled,
  concatenated,
  dot,
  meanVector,
  norm,
  randomDirection,
  scaled,
  splitRows,
  transposed,
} from "../../base/algebra.js";
import { range } from "../../base/numbers.js";
import type { Block } from "../low-rank.js";

/** `values` holds `rows` rows, one after another. */
interface Rows {
  values: Float32Array;
  rows: number;
}

// The fit looks among this many times more of the targets' main directions than it keeps.
const OVERSAMPLING = 2;
const POWER_STEPS = 2;
// The penalty is large, so conjugate gradients converge in a few steps.
const SOLVER = { mostSteps: 40, tolerance: 1e-2 };

/**
 * Regresses the targets on the centred inputs by ridge, and keeps their mean and the top components of the fitted
 * values. The penalty is `ridge` times the mean squared length of the centred inputs. Every product has one thin side:
 * a library's full solve of 2,000 rows takes minutes a block, and this about a second.
 */
export function reducedRankRidge(
  inputs: Float32Array,
  targets: Float32Array,
  width: number,
  rank: number,
  ridge: number,
): Block {
  const count = inputs.length / width;
  const [x, y] = [inputs, targets].map((values) => centre({ values, rows: count }));
  const [xColumns, yColumns] = [x, y].map(({ values }) => ({ values: transposed(values, width), rows: width }));

  const tried = Math.min(width, OVERSAMPLING * rank);
  let basis = stack(range(tried).map((index) => randomDirection(width, "basis", index)));
  for (let step = 0; step < POWER_STEPS; step++) basis = orthonormal(products(products(basis, y), yColumns));
  const penalty = (ridge * dot(x.values, x.values)) / count;
  const weights = solve((own) => products(products(own, x), xColumns), penalty, products(products(basis, y), xColumns));

  const fitted = products(weights, x);
  const gram = Matrix.from1DArray(tried, tried, [...products(fitted, fitted).values]);
  // Its eigenvalues ascend.
  const top = new EigenvalueDecomposition(gram, { assumeSymmetric: true }).eigenvectorMatrix
    .transpose()
    .to2DArray()
    .reverse();
  const kept = stack(range(rank).map((index) => Float32Array.from(top[index] ?? top[0].map(() => 0))));
  const [down, up] = [weights, basis].map(({ values }) =>
    products(kept, { values: transposed(values, width), rows: width }),
  );
  return {
    shift: y.mean,
    up: up.values,
    down: down.values,
    bias: Float32Array.from(rowsOf(down), (row) => -dot(row, x.mean)),
  };
}

/** Conjugate gradients on (A + penalty·I)·w = b, for all the rows of `b` at once. */
function solve(apply: (rows: Rows) => Rows, penalty: number, b: Rows): Rows {
  const [solution, residual, direction] = [new Float32Array(b.values.length), b.values.slice(), b.values.slice()].map(
    (values) => ({ values, rows: b.rows }),
  );
  const starts = rowsOf(b).map((row) => dot(row, row));
  const squares = [...starts];
  const isOpen = (row: number): boolean => squares[row] > SOLVER.tolerance ** 2 * starts[row];
  for (let step = 0; step < SOLVER.mostSteps && squares.some((_, row) => isOpen(row)); step++) {
    const [ws, rs, ds, applied] = [solution, residual, direction, apply(direction)].map(rowsOf);
    for (const row of range(b.rows).filter(isOpen)) {
      addScaled(applied[row], penalty, ds[row]);
      const length = squares[row] / dot(ds[row], applied[row]);
      addScaled(ws[row], length, ds[row]);
      addScaled(rs[row], -length, applied[row]);
      const square = dot(rs[row], rs[row]);
      ds[row].set(ds[row].map((value, i) => rs[row][i] + (square / squares[row]) * value));
      squares[row] = square;
    }
  }
  return solution;
}

/** The dot product of each row of `a` with each of `b`. Four rows of `a` at a time share their loads of `b`. */
function products({ values: a, rows }: Rows, { values: b, rows: columns }: Rows): Rows {
  const length = b.length / columns;
  const values = new Float32Array(rows * columns);
  for (let column = 0; column < columns; column++) {
    for (let row = 0; row < rows; row += 4) {
      const [last, from] = [rows - 1, column * length];
      const a0 = row * length;
      const a1 = Math.min(row + 1, last) * length;
      const a2 = Math.min(row + 2, last) * length;
      const a3 = Math.min(row + 3, last) * length;
      let s0 = 0;
      let s1 = 0;
      let s2 = 0;
      let s3 = 0;
      for (let i = 0; i < length; i++) {
        const value = b[from + i];
        s0 += a[a0 + i] * value;
        s1 += a[a1 + i] * value;
        s2 += a[a2 + i] * value;
        s3 += a[a3 + i] * value;
      }
      for (const [offset, total] of [s0, s1, s2, s3].entries())
        values[Math.min(row + offset, last) * columns + column] = total;
    }
  }
  return { values, rows };
}

/** A row that lies in the span of the earlier ones becomes zero. */
function orthonormal(matrix: Rows): Rows {
  const rows = rowsOf(matrix);
  for (const [index, row] of rows.entries()) {
    const before = norm(row);
    // Twice, since one pass leaves much of a dominant direction behind in float32.
    for (const earlier of [...rows.slice(0, index), ...rows.slice(0, index)])
      addScaled(row, -dot(row, earlier), earlier);
    row.set(scaled(row, norm(row) > 1e-6 * before ? 1 / norm(row) : 0));
  }
  return matrix;
}

function centre(matrix: Rows): Rows & { mean: Float32Array } {
  const mean = Float32Array.from(meanVector(rowsOf(matrix)));
  const centred = { values: matrix.values.slice(), rows: matrix.rows, mean };
  for (const row of rowsOf(centred)) addScaled(row, -1, mean);
  return centred;
}

function rowsOf({ values, rows }: Rows): Float32Array[] {
  return splitRows(values, values.length / rows);
}

function stack(rows: Float32Array[]): Rows {
  return { values: concatenated(rows), rows: rows.length };
}
