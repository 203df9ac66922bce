import type { Question } from "./question.js";

// These are what tools write for a missing cell. The words of the second pattern are also common as real options.
const MISSING = /^(nan|null|<na>|#n\/a|undefined)$/i;
const MISSING_OR_REAL = /^(none|n\/?a|-+|—)$/i;
// If another option is one of these, the question is about such values, so "nan" is a real option.
const SPECIAL_VALUE = /^([+-]?inf(inity)?|nan|null|none|undefined)$/i;

const isFiller = (text: string): boolean => MISSING.test(text) || MISSING_OR_REAL.test(text);

/** Drops the fillers that surely only pad a list to a table's width: blanks at its end, and a filler repeated there. */
export function dropPadding(cells: string[]): { texts: string[]; filler?: string } {
  const texts = cells.map((cell) => cell.trim());
  const filled = texts.slice(0, texts.findLastIndex(Boolean) + 1);
  const last = filled.at(-1) ?? "";
  if (!isFiller(last) || filled.at(-2) !== last) return { texts: filled };
  return { texts: filled.slice(0, filled.findLastIndex((text) => text !== last) + 1), filler: last };
}

/** Whether a single last option, which is not an answer, is padding. `fillers` are those that pad other rows. */
export function endsInPadding({ options }: Question, fillers: Set<string | undefined>): boolean {
  const others = options.map(({ text }) => text);
  const last = others.pop() as string;
  if (others.length < 2 || others.some((text) => SPECIAL_VALUE.test(text))) return false;
  return MISSING.test(last) || fillers.has(last);
}
