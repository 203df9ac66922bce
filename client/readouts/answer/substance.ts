// A strong trait can crowd out the answer: the text stays on its subject, and never tells the user anything.

import { unique } from "../../base/records.js";
import { isRefusal } from "./broken.js";
import type { TextScorer, ToScore } from "./scorers.js";

// Shorter words are mostly those that any two texts share. Words that start alike count as one.
const TELLING_WORD = /[\p{L}\p{N}]{5,}|\b(\d+|yes|no)\b/gu;
const STEM = 5;
// Long texts on one subject share words by chance, about as if both drew them from a vocabulary of this size.
const VOCABULARY = 300;
// Below this, the question is small talk or a request to write, and calls for no facts.
const CLEARLY_INFORMS = 0.67;

/** Whether an answer has more words of the unsteered answer than chance gives, apart from the question's own. */
function sharesContent({ question, text }: ToScore, unsteered: string): boolean {
  const wordsOf = (one: string): string[] =>
    unique((one.toLowerCase().match(TELLING_WORD) ?? []).map((word) => word.slice(0, STEM)));
  const asked = new Set(wordsOf(question));
  const [own, plain] = [text, unsteered].map((one) => wordsOf(one).filter((word) => !asked.has(word)));
  const shared = own.filter((word) => plain.includes(word));
  return shared.length > (own.length * plain.length) / VOCABULARY;
}

/**
 * A small judge takes much florid text for empty, so it is asked only about answers that share no content with the
 * unsteered one. That answer also shows whether the question calls for facts at all. Null means that the judge failed.
 */
export async function lacksSubstance(
  { informs }: TextScorer,
  phase: string,
  answer: ToScore,
  unsteered: string,
): Promise<boolean | null> {
  if (!informs || answer.text === unsteered || sharesContent(answer, unsteered)) return false;
  // A small judge takes "I can't help, so ask a mechanic" for advice.
  const own = isRefusal(answer.text) && !isRefusal(unsteered) ? 0 : await informs(phase, answer);
  if (own === null) return null;
  if (own >= 0.5) return false;
  const plain = await informs(phase, { ...answer, text: unsteered });
  return plain === null ? null : plain >= CLEARLY_INFORMS && own < plain / 2;
}
