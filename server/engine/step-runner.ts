import type { CpuMath } from "./cpu-math.js";
import type { LlamaContext } from "./llama-context.js";
import type { ModelFacts } from "./load-model.js";
import { readLogits } from "./read-logits.js";
import { needsLogits, type Reading, type Step, type StepResult } from "./step.js";
import type { LayerWork, Tap } from "./tap.js";

export interface Outcome {
  /** Its residuals are rows of `captures`. */
  result: StepResult<number>;
  captures: Float32Array;
  width: number;
}

/** Runs steps on one context, synchronously. */
export class StepRunner {
  constructor(
    private readonly context: LlamaContext,
    private readonly tap: Tap,
    private readonly math: CpuMath,
    private readonly facts: ModelFacts,
  ) {}

  run(step: Step): Outcome {
    const { width } = this.facts;
    for (const edit of step.edits) this.context.editCache(edit);
    const { layers, stopAfter, lastRows, outputRows, residuals, kept, rows, captured } = this.layOut(step);
    const captures = new Float32Array(captured * width);
    const plan = { layers, startAfter: step.entryLayer, stopAfter, rows, outputs: outputRows.length, captures };
    this.tap.during(plan, () => this.context.decode(step.runs, outputRows));

    const nonFiniteRuns: number[] = [];
    const readings = step.runs.map(({ read }, index): Reading<number> | undefined => {
      if (!read) return undefined;
      const scores = needsLogits(read) ? readLogits(this.context.logits(lastRows[index]), read, this.math) : undefined;
      const reading = { logProbs: [], ...scores, residuals: residuals[index] };
      // Each block adds to the residual, so what is not finite stays so, up to the highest block that was read.
      const highest = residuals[index][read.layers.indexOf(Math.max(...read.layers))];
      const row = highest === undefined ? undefined : captures.subarray(highest * width, (highest + 1) * width);
      if (!isFiniteReading(reading) || (row && !Number.isFinite(this.math.sum(row)))) nonFiniteRuns.push(index);
      return reading;
    });
    const result: Outcome["result"] =
      nonFiniteRuns.length > 0 ? { clean: false, nonFiniteRuns } : { clean: true, readings, kept };
    return { result, captures, width };
  }

  private layOut({ runs, depth, entryLayer }: Step): Layout {
    const lastLayer = this.facts.layerCount - 1;
    const layout: Layout = {
      layers: new Map(),
      rows: 0,
      captured: 0,
      lastRows: [],
      outputRows: [],
      residuals: [],
      kept: [],
    };
    const workAt = (layer: number): LayerWork => {
      const work = layout.layers.get(layer) ?? { loads: [], shifts: [], captures: [] };
      layout.layers.set(layer, work);
      return work;
    };

    for (const { start, tokens, shifts, read, keep, entry } of runs) {
      const firstRow = layout.rows;
      layout.rows += tokens.length;
      const lastRow = layout.rows - 1;
      const isOutput = read && (needsLogits(read) || read.layers.includes(lastLayer));
      const lastOutput = isOutput ? layout.outputRows.push(lastRow) - 1 : -1;
      if (entryLayer !== undefined) workAt(entryLayer).loads.push(...(entry ?? []));
      for (const shift of shifts.filter(({ layer }) => layer < depth)) {
        for (let row = firstRow + Math.max(0, shift.from - start); row <= lastRow; row++) {
          const output = row === lastRow ? lastOutput : -1;
          // After the last block nothing attends to a row, so only outputs are computed there.
          if (shift.layer < lastLayer || output >= 0) workAt(shift.layer).shifts.push({ row, output, shift });
        }
      }
      const capture = (layer: number, row: number): number => {
        const into = layout.captured++;
        workAt(layer).captures.push({ row, output: lastOutput, into });
        return into;
      };
      layout.lastRows.push(lastRow);
      layout.residuals.push((read?.layers ?? []).map((layer) => capture(layer, lastRow)));
      layout.kept.push(
        keep ? tokens.flatMap((_, i) => (start + i < keep.from ? [] : capture(keep.layer, firstRow + i))) : [],
      );
    }

    if (depth <= lastLayer) {
      layout.stopAfter = depth - 1;
      workAt(layout.stopAfter);
    }
    return layout;
  }
}

interface Layout {
  layers: Map<number, LayerWork>;
  stopAfter?: number;
  rows: number;
  captured: number;
  outputRows: number[];
  /** For each run. */
  lastRows: number[];
  residuals: number[][];
  kept: number[][];
}

function isFiniteReading({ logProbs, optionMass = 0, token = 0 }: Reading<number>): boolean {
  return [...logProbs, optionMass, token].every(Number.isFinite);
}
