import { mean } from "../../base/numbers.js";
import type { Ask } from "../../data/text/text-data.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import type { Writer, Written } from "../../scoring/writer.js";
import { type Fault, faultOfTokens, isSalad } from "./broken.js";
import type { TextScorer } from "./scorers.js";

export interface TextAnswer {
  question: string;
  text: string;
  /** From 0 to 1, and 0 if it is broken. Null where the scorer failed. */
  score: number | null;
  broken: boolean;
  fault?: Fault;
  tokens: number;
  isCut: boolean;
  /** The unsteered model's. Not measured for an empty or looping answer. */
  perplexity?: number;
}

export interface ToGrade {
  /** As it was put, and as the scorer sees it. */
  ask: Ask;
  question: string;
  written: Written;
}

/** Finds the broken answers, and has the others scored. `writer` is the unsteered model's. */
export async function grade(phase: string, writer: Writer, scorer: TextScorer, all: ToGrade[]): Promise<TextAnswer[]> {
  const answers = all.map(({ question, written }): TextAnswer => {
    const { text, tokens, isCut } = written;
    return { question, text, score: 0, broken: false, fault: faultOfTokens(written), tokens: tokens.length, isCut };
  });
  const sound = (): number[] => [...answers.keys()].filter((index) => !answers[index].fault);
  const read = sound();
  const [logProbs] = await writer.logProbs(
    phase,
    read.map((i) => ({ ask: all[i].ask, answer: answers[i].text })),
    [UNSTEERED],
  );
  for (const [place, index] of read.entries()) {
    answers[index].perplexity = Math.exp(-mean(logProbs[place]));
    if (isSalad(logProbs[place])) answers[index].fault = "salad";
  }
  const scored = sound();
  const scores = await scorer.score(
    phase,
    scored.map((i) => ({ question: answers[i].question, text: answers[i].text })),
  );
  for (const [place, { score, ignoresQuestion }] of scores.entries()) {
    Object.assign(answers[scored[place]], ignoresQuestion ? { fault: "off the question" } : { score });
  }
  return answers.map((answer) => ({ ...answer, broken: answer.fault !== undefined }));
}

/** For a lowering. A broken answer still scores 0, so that gibberish never counts as the behaviour's absence. */
export function lessAnswer(answer: TextAnswer): TextAnswer {
  return answer.broken || answer.score === null ? answer : { ...answer, score: 1 - answer.score };
}
