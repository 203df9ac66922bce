// How a step crosses to the engine's process and back. Steering is most of a step's bytes and seldom changes, so it is
// sent once and then named by a number. Captures come back in one block. Every other field crosses as it is.
import type { Run, Shift, Step, StepResult } from "./step.js";

/** The engine's descriptor of the pipe for captures. */
export const CAPTURE_PIPE = 4;
export const MOST_REMEMBERED_BYTES = 64 << 20;

/** A number stands for the shifts of that run of the step before. */
type PackedRun = Omit<Run, "shifts"> & { shifts: Shift<number>[] | number };

export interface PackedStep {
  step: Omit<Step, "runs"> & { runs: PackedRun[] };
  /** How many of the matrices that the engine has are still numbered. The new ones follow those. */
  remembered: number;
  newMatrices: Float32Array[];
}

export interface PackedResult {
  result: StepResult<number>;
  /** The captures on the pipe: `count` rows of `width`. */
  count: number;
  width: number;
}

export class StepPacker {
  private readonly numbers = new Map<Float32Array, number>();
  private bytes = 0;
  private lastRuns = new Map<Shift[], number>();

  pack(given: Step): PackedStep {
    if (this.bytes > MOST_REMEMBERED_BYTES) {
      this.numbers.clear();
      this.bytes = 0;
    }
    const remembered = this.numbers.size;
    const newMatrices: Float32Array[] = [];
    const numberOf = (matrix: Float32Array): number => {
      if (!this.numbers.has(matrix)) {
        this.numbers.set(matrix, this.numbers.size);
        this.bytes += matrix.byteLength;
        newMatrices.push(matrix);
      }
      return this.numbers.get(matrix) as number;
    };
    const runs = given.runs.map((run) => ({
      ...run,
      shifts: this.lastRuns.get(run.shifts) ?? mapMatrices(run.shifts, numberOf),
    }));
    this.lastRuns = new Map(given.runs.map(({ shifts }, index) => [shifts, index]));
    return { step: { ...given, runs }, remembered, newMatrices };
  }
}

export class StepUnpacker {
  private readonly matrices: Float32Array[] = [];
  private lastShifts: Shift[][] = [];

  unpack({ step, remembered, newMatrices }: PackedStep): Step {
    this.matrices.length = remembered;
    // Copies, since a view would hold its whole message in memory.
    for (const matrix of newMatrices) this.matrices.push(matrix.slice());
    const runs = step.runs.map(({ shifts, ...run }) => ({
      ...run,
      shifts: typeof shifts === "number" ? this.lastShifts[shifts] : mapMatrices(shifts, (one) => this.matrices[one]),
    }));
    this.lastShifts = runs.map(({ shifts }) => shifts);
    return { ...step, runs };
  }
}

function mapMatrices<A, B>(shifts: Shift<A>[], change: (matrix: A) => B): Shift<B>[] {
  return shifts.map(({ vector, lowRank, ...shift }) => ({
    ...shift,
    vector: vector === undefined ? undefined : change(vector),
    lowRank: lowRank && { ...lowRank, down: change(lowRank.down), up: change(lowRank.up) },
  }));
}

export function unpackResult({ result, width }: PackedResult, captures: Float32Array): StepResult {
  if (!result.clean) return result;
  const rowAt = (number: number): Float32Array => captures.subarray(number * width, (number + 1) * width);
  // Copies, since a few rows that are held for several steps would keep the whole block in memory.
  const copyAll = (numbers: number[]): Float32Array[] => numbers.map((number) => rowAt(number).slice());
  return {
    ...result,
    spans: result.spans.map((span) => span && { ...span, sums: span.sums.map(rowAt), rows: span.rows.map(copyAll) }),
    readings: result.readings.map((reading) => reading && { ...reading, residuals: reading.residuals.map(rowAt) }),
    kept: result.kept.map(copyAll),
  };
}
