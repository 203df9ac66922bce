import { Captures, type SpanSums } from "./captures.js";
import type { CpuMath } from "./cpu-math.js";
import { FINAL_NORM } from "./graph-nodes.js";
import { Layout, type RunLayout } from "./lay-out.js";
import type { LlamaContext } from "./llama-context.js";
import type { ModelFacts } from "./load-model.js";
import type { OutputHead } from "./output-head.js";
import { needsProbabilities, normaliseLabels, readVocabulary, scoreToken, type VocabularyRow } from "./read-logits.js";
import type { Softmax } from "./softmax.js";
import {
  needsVocabulary,
  type Read,
  type Reading,
  type Run,
  type SpanReading,
  type Step,
  type StepResult,
} from "./step.js";
import type { Tap } from "./tap.js";

export interface Outcome {
  /** Its residuals are rows of `captures`. */
  result: StepResult<number>;
  captures: Float32Array;
  width: number;
}

/** An output whose whole row of logits is needed. */
interface Wanted {
  output: number;
  needsProbabilities: boolean;
  use(row: VocabularyRow): void;
}

/** One step, while its reads are being laid out. */
interface Work {
  layout: Layout;
  captures: Captures;
  wanted: Wanted[];
}

/** Runs steps on one context, synchronously. */
export class StepRunner {
  /** Computes single logits. Without it, labels are read from whole rows of logits. */
  head?: OutputHead;
  /** By sequence, for the spans that a later step goes on with. */
  private readonly spanSums = new Map<number, SpanSums>();

  constructor(
    private readonly context: LlamaContext,
    private readonly tap: Tap,
    private readonly math: CpuMath,
    private readonly softmax: Softmax,
    private readonly facts: ModelFacts,
  ) {}

  run(step: Step): Outcome {
    const { width, layerCount } = this.facts;
    for (const edit of step.edits) this.context.editCache(edit);
    const layout = new Layout(step, layerCount);
    const captures = new Captures(layout, this.math, width);
    const work: Work = { layout, captures, wanted: [] };
    const spans = step.runs.map((run, index) => this.readSpan(run, layout.runs[index], work));
    const readings = step.runs.map(({ read }, index) => read && this.readLastRow(read, layout.runs[index], work));
    const kept = step.runs.map(({ keep }, index) =>
      keep ? layout.runs[index].rowsFrom(keep.from).map((row) => captures.ofRow(keep.layer, row)) : [],
    );

    const { layers, rows, outputRows } = layout;
    const stopAfter = layout.planStop(Boolean(this.head));
    const plan = { layers, rows, outputs: outputRows.length, startAfter: step.entryLayer, stopAfter };
    this.tap.during(plan, () => this.context.decode(step.runs, outputRows));
    this.readWholeRows(work.wanted, outputRows.length);

    const nonFiniteRuns = step.runs.flatMap(({ read, span }, index) => {
      // Each block adds to the residual, so a value that is not finite stays so up to the highest block that was read.
      const highest = [
        readings[index]?.residuals[indexOfHighest(read?.layers)] ?? [],
        spans[index]?.rows[indexOfHighest(span?.layers)] ?? [],
      ].flat();
      return highest.every((row) => captures.isFinite(row)) && isSound(readings[index], spans[index]) ? [] : [index];
    });
    const result: Outcome["result"] =
      nonFiniteRuns.length > 0 ? { clean: false, nonFiniteRuns } : { clean: true, readings, spans, kept };
    return { result, captures: captures.values, width };
  }

  private readSpan({ span, sequence }: Run, run: RunLayout, work: Work): SpanReading<number> | undefined {
    if (!span) return undefined;
    if (!span.continues) this.spanSums.set(sequence, { sums: [], normSums: [] });
    const rows = run.rowsFrom(span.from);
    const reading = work.captures.ofSpan(span, rows, this.spanSums.get(sequence) as SpanSums);
    for (const [offset, target] of span.targets.entries()) {
      const use = (row: VocabularyRow): unknown => reading.tokens.push(scoreToken(row, target, span.alternatives));
      work.wanted.push({ output: rows[offset].output, needsProbabilities: true, use });
    }
    return reading;
  }

  /** The result is complete once the step has run and the `wanted` rows have been used. */
  private readLastRow(read: Read, { last }: RunLayout, { layout, captures, wanted }: Work): Reading<number> {
    const { head } = this;
    const hasLabels = read.labelTokens.length > 0;
    const reading: Reading<number> = {
      logProbs: [],
      residuals: read.layers.map((layer) => captures.ofRow(layer, last)),
    };
    const readLabels = (logitOf: (token: number) => number): void => {
      reading.logProbs = normaliseLabels(read.labelTokens.map(logitOf));
    };
    if (head && hasLabels) layout.read(FINAL_NORM, last, (normed) => readLabels((token) => head(normed, token)));
    const use = (row: VocabularyRow): void => {
      if (!head) readLabels((token) => row.logits[token]);
      Object.assign(reading, readVocabulary(row, read));
    };
    if (needsVocabulary(read) || (!head && hasLabels)) {
      wanted.push({ output: last.output, needsProbabilities: needsProbabilities(read), use });
    }
    return reading;
  }

  private readWholeRows(wanted: Wanted[], outputs: number): void {
    const { logits, probabilities } = this.softmax;
    for (let first = 0; first < wanted.length; first += logits.length) {
      const batch = wanted.slice(first, first + logits.length);
      for (const [slot, { output }] of batch.entries()) this.tap.fetchLogits(output, outputs, logits[slot]);
      if (batch.some((one) => one.needsProbabilities)) this.softmax.run(batch.length);
      for (const [slot, { use }] of batch.entries()) use({ logits: logits[slot], probabilities: probabilities[slot] });
    }
  }
}

function indexOfHighest(layers: number[] = []): number {
  return layers.indexOf(Math.max(...layers));
}

function isSound(reading?: Reading<number>, span?: SpanReading<number>): boolean {
  const { logProbs = [], optionMass = 0, token = 0, distribution = [0] } = reading ?? {};
  const { normSums = [], tokens = [], products = [] } = span ?? {};
  // Over the whole vocabulary a fault makes every value NaN, and −∞ is only a token that the model rules out.
  const overVocabulary = [distribution[0], ...tokens.map(({ logProb }) => logProb)];
  const numbers = [logProbs, optionMass, token, normSums, ...products].flat();
  return numbers.every(Number.isFinite) && !overVocabulary.some(Number.isNaN);
}
