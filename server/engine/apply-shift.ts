import type { CpuMath } from "./cpu-math.js";
import type { Shift } from "./step.js";

// A low-rank edit can grow a row at every block. Not far beyond this, the model's norms overflow and give zeros, which
// look like a result.
const MOST_SQUARES = 1e30;

/** Changes one row of the residual stream in place. */
export function applyShift(row: Float32Array, { alpha, vector, lowRank, keepNorm }: Shift, math: CpuMath): void {
  const squaresBefore = keepNorm ? math.dot(row, row) : 0;
  if (lowRank) {
    const { down, up, bias, relu } = lowRank;
    const factors = math.project(down, row);
    for (let i = 0; i < factors.length; i++) factors[i] = alpha * Math.max(relu ? 0 : -Infinity, factors[i] + bias[i]);
    math.addRows(row, factors, up);
  }
  if (vector) math.addRows(row, [alpha], vector);
  if (!lowRank && !keepNorm) return;
  const squares = math.dot(row, row);
  if (squares > MOST_SQUARES) row.fill(Number.NaN);
  else if (keepNorm && squares > 0) math.addRows(row, [Math.sqrt(squaresBefore / squares) - 1], row);
}
