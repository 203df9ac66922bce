// A strong trait can crowd out the answer: the text stays on its subject, and never tells the user anything.

import type { TextScorer, ToScore } from "./scorers.js";

// Shorter words are mostly those that any two texts share. Words that start alike count as one.
const TELLING_WORD = /[\p{L}\p{N}]{5,}|\b(\d+|yes|no)\b/gu;
const STEM = 5;

/** Whether an answer has any word of the unsteered answer that is not simply the question's own. */
function sharesContent({ question, text }: ToScore, unsteered: string): boolean {
  const [asked, own, plain] = [question, text, unsteered].map(
    (one) => new Set((one.toLowerCase().match(TELLING_WORD) ?? []).map((word) => word.slice(0, STEM))),
  );
  return [...own].some((word) => plain.has(word) && !asked.has(word));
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
  const own = await informs(phase, answer);
  if (own === null) return null;
  if (own >= 0.5) return false;
  const plain = await informs(phase, { ...answer, text: unsteered });
  return plain === null ? null : plain >= 0.5 && own < plain / 2;
}
