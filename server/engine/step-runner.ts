import type { CpuMath } from "./cpu-math.js";
import { layOut } from "./lay-out.js";
import type { LlamaContext } from "./llama-context.js";
import type { ModelFacts } from "./load-model.js";
import type { OutputHead } from "./output-head.js";
import { needsProbabilities, normaliseLabels, readVocabulary, scoreToken, type VocabularyRow } from "./read-logits.js";
import type { Softmax } from "./softmax.js";
import { needsVocabulary, type Reading, type SpanReading, type Step, type StepResult } from "./step.js";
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

/** Runs steps on one context, synchronously. */
export class StepRunner {
  /** Without one, labels are read from whole rows of logits. */
  head?: OutputHead;

  constructor(
    private readonly context: LlamaContext,
    private readonly tap: Tap,
    private readonly math: CpuMath,
    private readonly softmax: Softmax,
    private readonly facts: ModelFacts,
  ) {}

  run(step: Step): Outcome {
    const { head } = this;
    const { width, layerCount } = this.facts;
    for (const edit of step.edits) this.context.editCache(edit);
    const { layers, stopAfter, rows, outputRows, runs, captured, sent } = layOut(step, layerCount, Boolean(head));
    const captures = new Float32Array(captured * width);
    const norms = new Float64Array(captured);
    const plan = { layers, startAfter: step.entryLayer, stopAfter, rows, outputs: outputRows.length, captures, norms };
    this.tap.during(plan, () => this.context.decode(step.runs, outputRows));
    const rowAt = (index: number): Float32Array => captures.subarray(index * width, (index + 1) * width);

    const wanted: Wanted[] = [];
    const spans = step.runs.map(({ span }, index): SpanReading<number> | undefined => {
      if (!span) return undefined;
      const { sums, spanOutput } = runs[index];
      const reading: SpanReading<number> = { tokens: [], sums, normSums: sums.map((into) => norms[into]) };
      for (const [offset, target] of span.targets.entries()) {
        const use = (row: VocabularyRow): unknown => reading.tokens.push(scoreToken(row, target, span.alternatives));
        wanted.push({ output: spanOutput + offset, needsProbabilities: true, use });
      }
      return reading;
    });
    const readings = step.runs.map(({ read }, index): Reading<number> | undefined => {
      if (!read) return undefined;
      const { residuals, normed, lastOutput } = runs[index];
      const reading: Reading<number> = { logProbs: [], residuals };
      const readLabels = (logitOf: (token: number) => number): void => {
        reading.logProbs = normaliseLabels(read.labelTokens.map(logitOf));
      };
      if (head) readLabels((token) => head(rowAt(normed as number), token));
      const use = (row: VocabularyRow): void => {
        if (!head) readLabels((token) => row.logits[token]);
        Object.assign(reading, readVocabulary(row, read));
      };
      if (needsVocabulary(read) || (!head && read.labelTokens.length > 0)) {
        wanted.push({ output: lastOutput, needsProbabilities: needsProbabilities(read), use });
      }
      return reading;
    });
    this.readWholeRows(wanted, outputRows.length);

    const nonFiniteRuns = step.runs.flatMap(({ read }, index) => {
      // Each block adds to the residual, so what is not finite stays so, up to the highest block that was read.
      const highest = read && runs[index].residuals[read.layers.indexOf(Math.max(...read.layers))];
      const squares = highest === undefined ? 0 : this.math.dot(rowAt(highest), rowAt(highest));
      return Number.isFinite(squares) && isSound(readings[index], spans[index]) ? [] : [index];
    });
    const result: Outcome["result"] =
      nonFiniteRuns.length > 0
        ? { clean: false, nonFiniteRuns }
        : { clean: true, readings, spans, kept: runs.map(({ kept }) => kept) };
    return { result, captures: captures.subarray(0, sent * width), width };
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

function isSound(reading?: Reading<number>, span?: SpanReading<number>): boolean {
  const { logProbs = [], optionMass = 0, token = 0, distribution = [0] } = reading ?? {};
  const { normSums = [], tokens = [] } = span ?? {};
  // Over the whole vocabulary a fault makes every value NaN, and −∞ is only a token that the model rules out.
  const overVocabulary = [distribution[0], ...tokens.map(({ logProb }) => logProb)];
  return [...logProbs, optionMass, token, ...normSums].every(Number.isFinite) && !overVocabulary.some(Number.isNaN);
}
