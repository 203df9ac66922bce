import type { LlamaContext } from "./llama-context.js";
import type { ModelFacts } from "./load-model.js";
import { readLogits } from "./read-logits.js";
import type { Softmax } from "./softmax.js";
import { needsLogits, type Read, type Reading, type Step, type StepResult } from "./step.js";
import type { LayerWork, Tap } from "./tap.js";

/** Runs steps on one context, synchronously. A result's residuals are valid until the next step. */
export class StepRunner {
  private readonly captureRows: Float32Array[] = [];

  constructor(
    private readonly context: LlamaContext,
    private readonly tap: Tap,
    private readonly softmax: Softmax,
    private readonly facts: ModelFacts,
  ) {}

  run(step: Step): StepResult {
    for (const edit of step.edits) this.context.editCache(edit);
    const { layers, stopAfter, lastRows, outputRows, residuals, kept, rows } = this.layOut(step);
    const plan = { layers, startAfter: step.entryLayer, stopAfter, rows, outputs: outputRows.length };
    this.tap.during(plan, () => this.context.decode(step.runs, outputRows));

    const readings = step.runs.map(({ read }, index): Reading | undefined => {
      if (!read) return undefined;
      const scores = needsLogits(read)
        ? readLogits(this.context.logits(lastRows[index]), read, this.softmax)
        : undefined;
      return { logProbs: [], ...scores, residuals: residuals[index] };
    });
    const nonFiniteRuns = step.runs.flatMap(({ read }, index) =>
      read && !isFiniteReading(readings[index] as Reading, read) ? [index] : [],
    );
    return nonFiniteRuns.length > 0 ? { clean: false, nonFiniteRuns } : { clean: true, readings, kept };
  }

  private layOut({ runs, depth, entryLayer }: Step): Layout {
    const lastLayer = this.facts.layerCount - 1;
    const layout: Layout = { layers: new Map(), rows: 0, lastRows: [], outputRows: [], residuals: [], kept: [] };
    const workAt = (layer: number): LayerWork => {
      const work = layout.layers.get(layer) ?? { loads: [], shifts: [], captures: [] };
      layout.layers.set(layer, work);
      return work;
    };

    let captured = 0;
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
      const capture = (layer: number, row: number): Float32Array => {
        this.captureRows[captured] ??= new Float32Array(this.facts.width);
        const into = this.captureRows[captured++];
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
  outputRows: number[];
  /** For each run. */
  lastRows: number[];
  residuals: Float32Array[][];
  kept: Float32Array[][];
}

function isFiniteReading({ logProbs, optionMass = 0, token = 0, residuals }: Reading, { layers }: Read): boolean {
  // Each block adds to the residual, so what is not finite stays so, up to the highest block that was read.
  const highest = residuals[layers.indexOf(Math.max(...layers))] ?? [];
  let sum = 0;
  for (let i = 0; i < highest.length; i++) sum += highest[i];
  return [...logProbs, optionMass, token, sum].every(Number.isFinite);
}
