import { FINAL_NORM } from "./graph-nodes.js";
import { needsLogits, needsVocabulary, type Run, readsOutputs, type Step } from "./step.js";
import type { LayerWork } from "./tap.js";

/** Where one run's results will be: among the step's outputs, or among its captures. */
export interface RunLayout {
  lastOutput: number;
  /** The output of the span's first row. */
  spanOutput: number;
  residuals: number[];
  sums: number[];
  kept: number[];
  /** The final norm's output at the last row, if the labels are to be read from that. */
  normed?: number;
}

export interface Layout {
  layers: Map<number, LayerWork>;
  stopAfter?: number;
  rows: number;
  outputRows: number[];
  /** How many captures there are, and how many of the first are for the scheduler. */
  captured: number;
  sent: number;
  runs: RunLayout[];
}

/** Turns a step into the tap's work at each block. `hasHead` says that single logits can be made without the rest. */
export function layOut({ runs, depth, entryLayer }: Step, layerCount: number, hasHead: boolean): Layout {
  const lastLayer = layerCount - 1;
  const layout: Layout = { layers: new Map(), rows: 0, outputRows: [], captured: 0, sent: 0, runs: [] };
  const workAt = (layer: number): LayerWork => {
    const work = layout.layers.get(layer) ?? { loads: [], shifts: [], captures: [], sums: [] };
    layout.layers.set(layer, work);
    return work;
  };

  for (const { start, tokens, shifts, read, span, keep, entry } of runs) {
    const firstRow = layout.rows;
    layout.rows += tokens.length;
    const lastRow = layout.rows - 1;
    const rowsFrom = (position: number): number[] => {
      const first = firstRow + Math.max(0, position - start);
      return Array.from({ length: Math.max(0, layout.rows - first) }, (_, i) => first + i);
    };
    const spanRows = span ? rowsFrom(span.from) : [];
    const isLastOutput = read && (needsLogits(read) || read.layers.includes(lastLayer));
    const outputRows = span && readsOutputs(span, layerCount) ? spanRows : isLastOutput ? [lastRow] : [];
    const spanOutput = layout.outputRows.length;
    layout.outputRows.push(...outputRows);
    const outputOf = (row: number): number => (row >= outputRows[0] ? spanOutput + row - outputRows[0] : -1);

    if (entryLayer !== undefined) workAt(entryLayer).loads.push(...(entry ?? []));
    for (const shift of shifts.filter(({ layer }) => layer < depth).sort((a, b) => a.turn - b.turn)) {
      for (const row of rowsFrom(shift.from)) {
        const output = outputOf(row);
        // After the last block nothing attends to a row, so only outputs are computed there.
        if (shift.layer < lastLayer || output >= 0) workAt(shift.layer).shifts.push({ row, output, shift });
      }
    }
    const gather = (list: "captures" | "sums", layer: number, rows: number[]): number => {
      const into = layout.captured++;
      for (const row of rows) workAt(layer)[list].push({ row, output: outputOf(row), into });
      return into;
    };
    layout.runs.push({
      lastOutput: outputOf(lastRow),
      spanOutput,
      residuals: (read?.layers ?? []).map((layer) => gather("captures", layer, [lastRow])),
      sums: (span?.layers ?? []).map((layer) => gather("sums", layer, spanRows)),
      kept: keep ? rowsFrom(keep.from).map((row) => gather("captures", keep.layer, [row])) : [],
    });
  }

  layout.sent = layout.captured;
  for (const [index, run] of layout.runs.entries()) {
    if (!hasHead || !runs[index].read?.labelTokens.length) continue;
    run.normed = layout.captured++;
    workAt(FINAL_NORM).captures.push({ row: -1, output: run.lastOutput, into: run.normed });
  }
  const takesAllLogits = ({ read, span }: Run): boolean =>
    Boolean(span?.targets.length || (read && (hasHead ? needsVocabulary(read) : needsLogits(read))));
  if (depth <= lastLayer) layout.stopAfter = depth - 1;
  else if (layout.outputRows.length > 0 && !runs.some(takesAllLogits)) {
    layout.stopAfter = layout.layers.has(FINAL_NORM) ? FINAL_NORM : lastLayer;
  }
  if (layout.stopAfter !== undefined) workAt(layout.stopAfter);
  return layout;
}
