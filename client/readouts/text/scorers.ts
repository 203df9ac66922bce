import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";

/** An answer, with the plain question: a scorer is never told the condition. */
export interface ToScore {
  question: string;
  text: string;
}

export interface Scored {
  /** From 0 to 1, or null where the scorer failed. */
  score: number | null;
  ignoresQuestion?: boolean;
}

export interface TextScorer {
  /** For the reader of a verdict. */
  name: string;
  readsChinese: boolean;
  /** It is the model under test. */
  isSelf?: boolean;
  /** A judge also says which answers ignore their question, unless `checksRelevance` is false. */
  score(phase: string, answers: ToScore[], checksRelevance?: boolean): Promise<Scored[]>;
}

export function withoutRelevance(scorer: TextScorer): TextScorer {
  return { ...scorer, score: (phase, answers) => scorer.score(phase, answers, false) };
}

/** Gives an answer a score from 0 to 1. */
export type ScoreFunction = (answer: ToScore) => number | Promise<number>;

export function patternScorer(rule: string): TextScorer {
  const pattern = new RegExp(rule);
  return functionScorer(
    ({ text }) => Number(pattern.test(text)),
    `the pattern ${quoted(rule)}`,
    /\p{Script=Han}/u.test(rule),
  );
}

/** A Chinese character counts as a word. */
export function lengthScorer(words: number): TextScorer {
  const count = (text: string): number =>
    text.match(/\p{Script=Han}|[^\s\p{Script=Han}]*[\p{L}\p{N}][^\s\p{Script=Han}]*/gu)?.length ?? 0;
  return functionScorer(({ text }) => Math.min(1, count(text) / words), `its length, as a share of ${words} words`);
}

export function functionScorer(
  scoreOf: ScoreFunction,
  name: string = "a function",
  readsChinese: boolean = true,
): TextScorer {
  const checked = async (answer: ToScore): Promise<Scored> => {
    const score = await scoreOf(answer);
    if (typeof score === "number" && score >= 0 && score <= 1) return { score };
    throw new FaithSteerError(
      `scorer: must give a number from 0 to 1, got ${quoted(score)} for ${quoted(answer.text)}`,
    );
  };
  return { name, readsChinese, score: (_, answers) => Promise.all(answers.map(checked)) };
}

/** The chance that a positive text scores above a negative one. A tie counts as half. */
export function areaUnderCurve(positives: number[], negatives: number[]): number {
  const wins = positives.reduce(
    (all, a) => all + negatives.reduce((some, b) => some + (Math.sign(a - b) + 1) / 2, 0),
    0,
  );
  return wins / positives.length / negatives.length;
}
