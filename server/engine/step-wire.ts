// How a step crosses to the engine's process and back. Rows of the model's width are nearly all of its bytes, so a
// message holds numbers in their place: a vector is sent once for many steps, and captures come back in one block.
// Every other field crosses as it is.
import type { Step, StepResult } from "./step.js";

/** The engine's descriptor of the pipe for captures. */
export const CAPTURE_PIPE = 4;
export const MOST_REMEMBERED_ROWS = 1024;

export interface PackedStep {
  step: Step<number>;
  /** How many of the rows that the engine has are still numbered. The new ones follow those. */
  remembered: number;
  newRows: Float32Array[];
}

export interface PackedResult {
  result: StepResult<number>;
  /** The captures on the pipe: `count` rows of `width`. */
  count: number;
  width: number;
}

export class StepPacker {
  private readonly numbers = new Map<Float32Array, number>();

  pack(given: Step): PackedStep {
    if (this.numbers.size > MOST_REMEMBERED_ROWS) this.numbers.clear();
    const remembered = this.numbers.size;
    const newRows: Float32Array[] = [];
    const step = mapStepRows(given, (row) => {
      if (!this.numbers.has(row)) {
        this.numbers.set(row, this.numbers.size);
        newRows.push(row);
      }
      return this.numbers.get(row) as number;
    });
    return { step, remembered, newRows };
  }
}

export class StepUnpacker {
  private readonly rows: Float32Array[] = [];

  unpack({ step, remembered, newRows }: PackedStep): Step {
    this.rows.length = remembered;
    // Copies, since a view would hold its whole message in memory.
    for (const row of newRows) this.rows.push(row.slice());
    return mapStepRows(step, (number) => this.rows[number]);
  }
}

function mapStepRows<A, B>(step: Step<A>, change: (row: A) => B): Step<B> {
  const runs = step.runs.map((run) => ({
    ...run,
    shifts: run.shifts.map((shift) => ({ ...shift, vector: change(shift.vector) })),
    entry: run.entry?.map(change),
  }));
  return { ...step, runs };
}

export function unpackResult({ result, width }: PackedResult, captures: Float32Array): StepResult {
  if (!result.clean) return result;
  const rowAt = (number: number): Float32Array => captures.subarray(number * width, (number + 1) * width);
  return {
    ...result,
    spans: result.spans.map((span) => span && { ...span, sums: span.sums.map(rowAt) }),
    readings: result.readings.map((reading) => reading && { ...reading, residuals: reading.residuals.map(rowAt) }),
    // Copies, since a few kept rows can outlive the rest of the block.
    kept: result.kept.map((rows) => rows.map((number) => rowAt(number).slice())),
  };
}
