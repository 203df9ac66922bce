import type { CpuMath } from "./cpu-math.js";
import type { Shift } from "./step.js";

/** Changes one row of the residual stream in place, as faithsteer.proto's `Operation` defines it. */
export function applyShift(row: Float32Array, shift: Shift, math: CpuMath): void {
  const squaresBefore = shift.keepNorm ? math.dot(row, row) : 0;
  math.addScaled(row, stepAlong(row, shift, math), shift.vector);
  if (!shift.keepNorm) return;
  const squares = math.dot(row, row);
  if (squares > 0) math.addScaled(row, Math.sqrt(squaresBefore / squares) - 1, row);
}

function stepAlong(row: Float32Array, { operation, vector, alpha }: Shift, math: CpuMath): number {
  switch (operation) {
    case "add":
      return alpha;
    case "ablate":
      return -alpha * math.dot(row, vector);
    case "set":
      return alpha - math.dot(row, vector);
    case "cap":
      return Math.min(0, alpha - math.dot(row, vector));
    default:
      throw new Error(`the engine has no operation "${operation satisfies never}"`);
  }
}
