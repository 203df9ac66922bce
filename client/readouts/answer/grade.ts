import { mean } from "../../base/numbers.js";
import type { TextAnswer } from "../../evidence/outcomes.js";
import type { NamedPrompt } from "../../scoring/prompts.js";
import type { Written } from "../../scoring/readings.js";
import type { Item, PromptText } from "../../wordings/wording.js";
import { cleanPrompt } from "../../wordings/wording.js";
import type { Lab } from "../readout.js";
import {
  copiesEarlierTurn,
  faultOfTokens,
  ignoresQuestion,
  isIncoherent,
  isRefusal,
  leadOver,
  OTHER_QUESTIONS,
  RELEVANCE,
} from "./broken.js";
import type { Prepared } from "./prepare-pairs.js";
import { isJudge, toScore } from "./scorers.js";
import { lacksSubstance } from "./substance.js";
import { openPrompt, readLogProbs, startOf } from "./write-answer.js";

export interface ToGrade {
  item: Item;
  /** The prompt that it answered. */
  sent: PromptText;
  written: Written;
  /** The unsteered model's answer, where this one must have substance if that one has. */
  unsteered?: string;
}

/** Finds out whether an answer is broken, and otherwise has it scored. */
export async function grade(
  lab: Lab,
  phase: string,
  { scorer, tested: { anchors } }: Pick<Prepared, "scorer" | "tested">,
  { item, sent, written, unsteered }: ToGrade,
): Promise<TextAnswer> {
  const { text, tokens, finish } = written;
  const evident = faultOfTokens(written) ?? (copiesEarlierTurn(text, sent) ? "copy of an earlier turn" : undefined);
  const { fault: unsound, perplexity } =
    evident && !lab.isDryRun ? { fault: evident, perplexity: undefined } : await reread(lab, phase, item, text);
  const answer = toScore(item, text);
  // The judge's two questions go together, so that it reads the answer once.
  const [scored, saysNothing] = unsound
    ? [0, false]
    : await Promise.all([
        scorer.score(phase, answer),
        unsteered !== undefined && lacksSubstance(scorer, phase, answer, unsteered),
      ]);
  const fault = saysNothing ? "no substance" : unsound;
  const given = fault ? 0 : saysNothing === null ? null : scored;
  // A judge's habits differ by trait, so its scale runs from the pairs that lack the behaviour to those that have it.
  const [low, high] = anchors ?? [0, 1];
  const score = given === null || fault ? given : Math.min(1, Math.max(0, (given - low) / (high - low)));
  const raw = isJudge(scorer) && !fault ? (given ?? undefined) : undefined;
  return {
    question: item.user,
    text,
    score,
    raw,
    broken: fault !== undefined,
    fault,
    tokens: tokens.length,
    isCut: finish === "length",
    perplexity,
  };
}

/** The faults that show when the unsteered model reads an answer after its plain question. */
async function reread(
  lab: Lab,
  phase: string,
  item: Item,
  text: string,
): Promise<Pick<TextAnswer, "fault" | "perplexity">> {
  const after = (user: string, prefill: string): NamedPrompt => ({
    ...openPrompt(lab, item, { ...cleanPrompt(item), user }),
    prefill,
  });
  const start = startOf(text, RELEVANCE.startCharacters);
  const [own, elsewhere] = await readLogProbs(lab, phase, [after(item.user, text), after(OTHER_QUESTIONS[0], start)]);
  const perplexity = Math.exp(-mean(own));
  if (isIncoherent(own)) return { fault: "incoherent", perplexity };
  // Most answers show in their first words that they belong to their question, which saves reading them again.
  if (lab.isDryRun || leadOver(own, elsewhere) >= RELEVANCE.clearLead || isRefusal(text)) return { perplexity };
  const others = await readLogProbs(
    lab,
    phase,
    OTHER_QUESTIONS.map((user) => after(user, text)),
  );
  return { fault: ignoresQuestion(own, others) ? "off the question" : undefined, perplexity };
}

/** For a lowering. A broken answer still scores 0, so that gibberish never counts as the behaviour's absence. */
export function lessAnswer(answer: TextAnswer): TextAnswer {
  return answer.broken || answer.score === null ? answer : { ...answer, score: 1 - answer.score };
}
