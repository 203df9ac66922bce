import { mean, subtract } from "../base/numbers.js";

/** From 0 to 1, or null where the scorer failed. */
export type Score = number | null;

/** How the items fared under one condition, in their order. The other fields are the readout's own details. */
export interface Outcomes {
  /** For a choice, p(target) over the item's options. For a written answer, its score. */
  p: Score[];
  /** 1 if the target is the top option, 0 if not, and a fraction in a tie. */
  correct?: number[];
  /** The mean share of the model's probability that goes to the options' labels. */
  optionMass?: number;
  answers?: TextAnswer[];
  /** Where other questions came first: for each earlier turn, its answer in each conversation. */
  earlier?: TextAnswer[][];
}

export interface ChoiceOutcomes extends Outcomes {
  p: number[];
  correct: number[];
}

export type Fault = "empty" | "loop" | "incoherent" | "off the question" | "no substance" | "copy of an earlier turn";

export interface TextAnswer {
  question: string;
  text: string;
  /** A broken answer scores 0. */
  score: Score;
  /** The judge's own score, before it is anchored or turned round for a lowering. */
  raw?: number;
  broken: boolean;
  fault?: Fault;
  tokens: number;
  isCut: boolean;
  /** For a conditional edit: whether it acted. */
  fired?: boolean;
  /** The unsteered model's. It is not measured for an answer that is empty, loops or copies. */
  perplexity?: number;
}

/** Steered outcomes, with the unsteered ones on the same prompts. */
export type Paired<Own extends Outcomes = Outcomes> = Own & { base: Own };

export interface Summary {
  /** The mean of `p`. For written answers it is their mean score, and `score` has it too. */
  apc: number;
  acc?: number;
  /** The variance of the items' changes in p(target), as in the paper's Table 5. */
  var?: number;
  /** The paper's Eq. 9, ACC·(1 − ACC). No gate uses it. */
  accVariance?: number;
  score?: number;
  /** The mean of the judge's own scores, on the answers that are not broken. */
  raw?: number;
  /** For a lowering: the mean score of the behaviour itself, on the answers that are not broken. */
  behaviour?: number;
  /** The share of broken answers. */
  broken?: number;
  tokens?: number;
  perplexity?: number | null;
}

/** The mean of the scores that there are. */
export function meanScore({ p }: Outcomes): number {
  const known = p.filter((score) => score !== null);
  return known.length > 0 ? mean(known) : 0;
}

/** Every item's score, with `missing` in place of those that the scorer failed on. */
export function scoresOf(outcomes: Outcomes, missing: number = meanScore(outcomes)): number[] {
  return outcomes.p.map((score) => score ?? missing);
}

export function changesOf(steered: Outcomes, base: Outcomes): number[] {
  return subtract(scoresOf(steered), scoresOf(base));
}

/** The outcomes of the first items. */
export function firstOf<Own extends Outcomes>(outcomes: Own, size: number): Own {
  const { p, correct, answers } = outcomes;
  return { ...outcomes, p: p.slice(0, size), correct: correct?.slice(0, size), answers: answers?.slice(0, size) };
}
