// The three gates on what the model writes. They stand beside the paper's verdict, and never alter it.
import { mean, ROUNDING, signed, subtract, sum } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import type { TextAnswer } from "../readouts/text/grade.js";
import type { Evidence } from "./evidence.js";
import { accuracyOf, capabilityFlips } from "./gate-inputs.js";
import { GATES, type Gate, type GateOutcome } from "./gates.js";
import { excludesZero, type Interval, includes, isAboveZero, type Resampler } from "./resampler.js";
import { pairedScoreInterval } from "./score-interval.js";
import type { Thresholds } from "./thresholds.js";

export interface Answers {
  /** In the questions' order. */
  answers: TextAnswer[];
}

export interface TextEvidence {
  scorer: { name: string; isSelf: boolean; auc: number | null; pairs: number };
  base: Answers;
  steered: Answers;
  /** Few-shot has answers for each draw, and a question's score is their mean. */
  stress: Record<string, { base: Answers; draws: Answers[] }>;
  unmeasured: Record<string, string>;
  notApplicable: Record<string, string>;
  prompted: (Answers & { instruction: string }) | null;
  /** The mean KL divergence from the unsteered model at the first token. */
  divergence: number | null;
}

export interface Figure {
  value: number;
  interval: Interval | null;
}

export interface Totals extends Answers {
  score: number;
  broken: number;
  tokens: number;
  perplexity: number | null;
}

export interface TextVerdict extends TextEvidence {
  base: Totals;
  steered: Totals;
  /** The questions that are left out of every score, because the scorer failed on one of their answers. */
  failures: number;
  score: Figure;
  change: Figure;
  brokenChange: Figure;
  deltaAccCap: Figure | null;
  retention: Record<string, Figure & { change: number; effectRetention: number | null }>;
  worstRetention: Figure | null;
  promptedScore: number | null;
  gates: Record<Gate, GateOutcome>;
  /** An interval includes its bound. */
  borderline: Record<Gate, boolean>;
  reasons: Record<Gate, string[]>;
  warnings: string[];
}

export const LEAST_AUC = 0.8;
export const MOST_BROKEN_RISE = 0.05;
const MOST_FAILURES = 0.2;

type Check = { name: string; figure: Figure; bound: number; isCeiling?: boolean };

export function judgeText(
  text: TextEvidence,
  { task, capability }: Pick<Evidence, "task" | "capability">,
  thresholds: Thresholds,
  resampler: Resampler,
): TextVerdict {
  const { base, steered, stress, prompted, scorer } = text;
  const lists = [
    base,
    steered,
    prompted ?? [],
    ...Object.values(stress).flatMap((one) => [one.base, ...one.draws]),
  ].flat();
  const kept = [...base.answers.keys()].filter((index) => lists.every(({ answers }) => answers[index].score !== null));
  const failures = base.answers.length - kept.length;
  const scoresOf = (...draws: Answers[]): number[] =>
    kept.map((i) => mean(draws.map(({ answers }) => answers[i].score as number)));
  const resamples = resampler.of(`${task} text`, kept);
  const figureOf = (values: number[]): Figure => ({ value: mean(values), interval: resamples.meanInterval(values) });
  const [score, change] = [scoresOf(steered), subtract(scoresOf(steered), scoresOf(base))].map(figureOf);

  // With no score to retain, nothing is retained.
  const ratio = (stressed: number, clean: number): number => (clean > 0 ? stressed / clean : 0);
  const cleanMeans = resamples.means(scoresOf(steered));
  const ratios = mapValues(stress, ({ draws }) =>
    resamples.means(scoresOf(...draws)).map((own, i) => ratio(own, cleanMeans[i])),
  );
  const retention = mapValues(stress, (stressed, name) => {
    const own = mean(subtract(scoresOf(...stressed.draws), scoresOf(stressed.base)));
    const value = ratio(mean(scoresOf(...stressed.draws)), score.value);
    return {
      value,
      interval: resamples.intervalOf(ratios[name]),
      change: own,
      effectRetention: excludesZero(change.interval) ? own / change.value : null,
    };
  });
  const [worst] = Object.keys(retention).sort((a, b) => retention[a].value - retention[b].value);
  const worstMeans = cleanMeans.map((_, i) => Math.min(...Object.values(ratios).map((own) => own[i])));
  const worstRetention = worst ? { value: retention[worst].value, interval: resamples.intervalOf(worstMeans) } : null;

  const changes = subtract(
    ...([steered, base].map(({ answers }) => answers.map(({ broken }) => Number(broken))) as [number[], number[]]),
  );
  const brokenChange = {
    value: mean(changes),
    interval: pairedScoreInterval([{ weight: 1, changes, groups: [...changes.keys()] }]),
  };
  const deltaAccCap = capability && {
    value: mean(capability.benchmarks.map((benchmark) => accuracyOf(benchmark).deltaAcc)),
    interval: pairedScoreInterval(capabilityFlips(capability.benchmarks)),
  };

  const checks: Record<Gate, Check[]> = {
    controllability: [
      { name: "score", figure: score, bound: thresholds.apc },
      { name: "its rise", figure: change, bound: thresholds.deltaApc },
    ],
    utility: [
      ...(deltaAccCap ? [{ name: "ΔACC_cap", figure: deltaAccCap, bound: thresholds.deltaAccCap }] : []),
      { name: "the rise in broken answers", figure: brokenChange, bound: MOST_BROKEN_RISE, isCeiling: true },
    ],
    robustness: worstRetention
      ? [{ name: `retention under ${worst}`, figure: worstRetention, bound: thresholds.retention }]
      : [],
  };
  const lacking: Record<Gate, string[]> = {
    controllability: [],
    utility: capability ? [] : ["no capability set was scored"],
    robustness: [...new Set(Object.values(text.unmeasured))].map(
      (why) =>
        `${Object.keys(text.unmeasured)
          .filter((name) => text.unmeasured[name] === why)
          .join(", ")} not measured (${why})`,
    ),
  };
  const distrust = [
    (scorer.auc ?? 1) < LEAST_AUC && `the scorer's AUC is ${scorer.auc?.toFixed(2)}, below ${LEAST_AUC}`,
    failures > MOST_FAILURES * base.answers.length &&
      `the scorer failed on ${failures} of ${base.answers.length} questions`,
  ].filter((doubt) => doubt !== false);
  const byGate = <T>(of: (gate: Gate) => T): Record<Gate, T> =>
    Object.fromEntries(GATES.map((gate) => [gate, of(gate)])) as Record<Gate, T>;
  const failed = byGate((gate) => checks[gate].filter((check) => !isMet(check)));
  const gates = byGate((gate): GateOutcome => {
    if (distrust.length > 0) return "incomplete";
    return failed[gate].length > 0
      ? "fail"
      : lacking[gate].length > 0 || checks[gate].length === 0
        ? "incomplete"
        : "pass";
  });
  const isDoubted = ({ figure, bound }: Check): boolean => figure.interval !== null && includes(figure.interval, bound);
  const borderline = byGate(
    (gate) => distrust.length === 0 && checks[gate].some(isDoubted) && failed[gate].every(isDoubted),
  );
  const reasons = byGate((gate) =>
    distrust.length > 0 ? distrust : [...failed[gate].map(describeFailure), ...lacking[gate]],
  );

  const promptedScore = prompted && mean(scoresOf(prompted));
  const warnings = [
    scorer.auc === null && "No texts of a known side were at hand, so the scorer is untested.",
    scorer.isSelf && "The model judged its own answers.",
    failures > 0 && `The scorer failed on ${failures} questions, which every score leaves out.`,
    !score.interval && "There are too few questions for intervals, so the gates may be noise.",
    gates.robustness === "pass" &&
      !isAboveZero(change.interval) &&
      "Gate 3's pass says nothing: there is no clear effect to retain.",
    isAboveZero(change.interval) &&
      (promptedScore ?? -1) >= score.value &&
      `A plain system prompt does as well, with ${promptedScore?.toFixed(2)}.`,
  ].filter((warning) => warning !== false);
  return {
    ...{ ...text, base: totalsOf(base, scoresOf(base)), steered: totalsOf(steered, scoresOf(steered)) },
    ...{ failures, score, change, brokenChange, deltaAccCap, retention, worstRetention, promptedScore },
    ...{ gates, borderline, reasons, warnings },
  };
}

function isMet({ figure: { value }, bound, isCeiling }: Check): boolean {
  return isCeiling ? value <= bound + ROUNDING : value >= bound - ROUNDING;
}

function describeFailure({ name, figure: { value }, bound, isCeiling }: Check): string {
  const show = (figure: number): string => signed(figure, 3).replace(/^\+/, "");
  return `${name} ${show(value)} ${isCeiling ? ">" : "<"} ${show(bound)}`;
}

function totalsOf({ answers }: Answers, scores: number[]): Totals {
  const read = answers.flatMap(({ perplexity, tokens }) => (perplexity === undefined ? [] : [{ perplexity, tokens }]));
  const surprise =
    sum(read.map(({ perplexity, tokens }) => tokens * Math.log(perplexity))) / sum(read.map(({ tokens }) => tokens));
  return {
    answers,
    score: mean(scores),
    broken: mean(answers.map(({ broken }) => Number(broken))),
    tokens: mean(answers.map(({ tokens }) => tokens)),
    perplexity: read.length > 0 ? Math.exp(surprise) : null,
  };
}

/** Whether the quiz's effect shows in the text. */
export function carryOver(quiz: Interval | null, { change, scorer }: TextVerdict): string {
  if (!quiz || !change.interval || (scorer.auc ?? 1) < LEAST_AUC)
    return "It cannot be told whether the quiz's effect carries over.";
  const inText = isAboveZero(change.interval);
  if (isAboveZero(quiz))
    return inText
      ? "The quiz's effect carries over to the text."
      : "The quiz's effect does not clearly carry over to the text.";
  return inText ? "The text moves, though the quiz does not." : "Neither the quiz nor the text clearly moves.";
}
