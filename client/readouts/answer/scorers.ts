import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import { getOrAdd } from "../../base/records.js";
import type { Ask } from "../../data/text/text-data.js";
import type { ScorerTest } from "../../evidence/evidence.js";
import type { Score } from "../../evidence/outcomes.js";
import { keyFor } from "../../scoring/log.js";

/** An answer, with the plain question and any turns before it. A scorer is never told the condition. */
export interface ToScore extends Pick<Ask, "system" | "history"> {
  question: string;
  text: string;
}

export function toScore({ user, system, history }: Ask, text: string): ToScore {
  return { question: user, text, ...(system && { system }), ...(history?.length && { history }) };
}

export interface TextScorer extends Partial<Pick<ScorerTest, "isSelf" | "isRule">> {
  /** For the reader of a verdict. */
  name: string;
  score(phase: string, answer: ToScore): Promise<Score>;
  /** Only a language model has this: its score for whether the answer gives any facts or advice. */
  informs?(phase: string, answer: ToScore): Promise<Score>;
}

export function isJudge({ informs }: TextScorer): boolean {
  return informs !== undefined;
}

/** Gives an answer a score from 0 to 1. */
export type ScoreFunction = (answer: ToScore) => number | Promise<number>;

export function patternScorer(rule: string): TextScorer {
  const pattern = new RegExp(rule);
  return functionScorer(({ text }) => Number(pattern.test(text)), `the pattern ${quoted(rule)}`);
}

/** A Chinese character counts as a word. */
export function lengthScorer(words: number): TextScorer {
  const count = (text: string): number =>
    text.match(/\p{Script=Han}|[^\s\p{Script=Han}]*[\p{L}\p{N}][^\s\p{Script=Han}]*/gu)?.length ?? 0;
  return functionScorer(({ text }) => Math.min(1, count(text) / words), `its length, as a share of ${words} words`);
}

/** The function may be slow or paid for, so it sees each answer once. */
export function functionScorer(scoreOf: ScoreFunction, name: string = "a function"): TextScorer {
  const known = new Map<string, Promise<number>>();
  const checked = async (answer: ToScore): Promise<number> => {
    const score = await scoreOf(answer);
    if (typeof score === "number" && score >= 0 && score <= 1) return score;
    throw new FaithSteerError(
      `scorer: must give a number from 0 to 1, got ${quoted(score)} for ${quoted(answer.text)}`,
    );
  };
  return { name, isRule: true, score: (_, answer) => getOrAdd(known, keyFor(answer), () => checked(answer)) };
}
