import type { CpuMath } from "./cpu-math.js";
import type { Layout } from "./lay-out.js";
import type { Span, SpanReading } from "./step.js";
import type { RowIndex } from "./tap.js";

/** The running sums of one span, for each of its layers. */
export interface SpanSums {
  sums: Float32Array[];
  normSums: number[];
}

/** The rows that one step sends back, as a single block. Each is known by its number. */
export class Captures {
  private count = 0;
  private block?: Float32Array;

  constructor(
    private readonly layout: Layout,
    private readonly math: CpuMath,
    private readonly width: number,
  ) {}

  /** Ask for every row before the first use of this. */
  get values(): Float32Array {
    this.block ??= new Float32Array(this.count * this.width);
    return this.block;
  }

  ofRow(layer: number, row: RowIndex): number {
    const number = this.count++;
    this.layout.read(layer, row, (values) => this.values.set(values, number * this.width));
    return number;
  }

  /** The result is complete once the step has run. Sums are added to `running`, row by row, however steps cut the span. */
  ofSpan({ layers, eachRow, directions }: Span, rows: RowIndex[], running: SpanSums): SpanReading<number> {
    const { layout, math, width } = this;
    const reading: SpanReading<number> = { tokens: [], sums: [], normSums: running.normSums, rows: [], products: [] };
    for (const [index, layer] of layers.entries()) {
      if (eachRow) reading.rows[index] = rows.map((row) => this.ofRow(layer, row));
      else if (directions) {
        const products: number[] = [];
        reading.products[index] = products;
        for (const row of rows) layout.read(layer, row, (values) => products.push(math.dot(directions[index], values)));
      } else {
        const number = this.count++;
        reading.sums[index] = number;
        running.sums[index] ??= new Float32Array(width);
        running.normSums[index] ??= 0;
        const add = (values: Float32Array): void => {
          math.addRows(running.sums[index], [1], values);
          running.normSums[index] += Math.sqrt(math.dot(values, values));
        };
        for (const row of rows) layout.read(layer, row, add);
        layout.read(layer, rows[rows.length - 1], () => this.values.set(running.sums[index], number * width));
      }
    }
    return reading;
  }

  isFinite(number: number): boolean {
    const row = this.values.subarray(number * this.width, (number + 1) * this.width);
    return Number.isFinite(this.math.dot(row, row));
  }
}
