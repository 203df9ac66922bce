import { FINAL_NORM } from "./graph-nodes.js";
import { needsLogits, needsVocabulary, type Run, readsOutputs, type Step } from "./step.js";
import type { LayerWork, RowIndex } from "./tap.js";

/** Where one run's rows are in the step. */
export interface RunLayout {
  /** Its rows from that position on. */
  rowsFrom(position: number): RowIndex[];
  last: RowIndex;
}

/** A step as the tap sees it: its rows, which of them are outputs, and the work at each block. */
export class Layout {
  readonly layers = new Map<number, LayerWork>();
  readonly runs: RunLayout[];
  readonly outputRows: number[] = [];
  rows = 0;

  /** This lays out the loads and the shifts. The caller adds the reads. */
  constructor(
    private readonly step: Step,
    private readonly layerCount: number,
  ) {
    this.runs = step.runs.map((run) => this.add(run));
  }

  read(layer: number, { row, output }: RowIndex, read: (values: Float32Array) => void): void {
    this.workAt(layer).reads.push({ row, output, read });
  }

  /** Chooses the block after which the graph can be skipped, if any. With `hasHead`, labels need no other logits. */
  planStop(hasHead: boolean): number | undefined {
    const { depth, runs } = this.step;
    const takesAllLogits = ({ read, span }: Run): boolean =>
      Boolean(span?.targets.length || (read && (hasHead ? needsVocabulary(read) : needsLogits(read))));
    const needsWholeGraph = depth >= this.layerCount && (this.outputRows.length === 0 || runs.some(takesAllLogits));
    if (needsWholeGraph) return undefined;
    const stop = this.layers.has(FINAL_NORM) ? FINAL_NORM : depth - 1;
    this.workAt(stop);
    return stop;
  }

  private add({ start, tokens, shifts, read, span, entry }: Run): RunLayout {
    const { depth, entryLayer } = this.step;
    const lastLayer = this.layerCount - 1;
    const end = start + tokens.length;
    const isLastOutput = read && (needsLogits(read) || read.layers.includes(lastLayer));
    const firstOutput = span && readsOutputs(span, this.layerCount) ? span.from : isLastOutput ? end - 1 : end;
    const rows = tokens.map((_, offset): RowIndex => {
      const row = this.rows++;
      return { row, output: start + offset >= firstOutput ? this.outputRows.push(row) - 1 : -1 };
    });
    const rowsFrom = (position: number): RowIndex[] => (position > start ? rows.slice(position - start) : rows);

    if (entryLayer !== undefined) this.workAt(entryLayer).loads.push(...(entry ?? []));
    const acting = shifts.filter(({ layer }) => layer >= (entryLayer ?? -1) && Math.ceil(layer) < depth);
    for (const shift of acting.sort((a, b) => a.turn - b.turn)) {
      for (const { row, output } of rowsFrom(shift.from)) {
        // After the last block nothing attends to a row, so only outputs are computed there.
        if (Math.ceil(shift.layer) < lastLayer || output >= 0)
          this.workAt(shift.layer).shifts.push({ row, output, shift });
      }
    }
    return { rowsFrom, last: rows[rows.length - 1] };
  }

  private workAt(layer: number): LayerWork {
    const work = this.layers.get(layer) ?? { loads: [], shifts: [], reads: [] };
    this.layers.set(layer, work);
    return work;
  }
}
