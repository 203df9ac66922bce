import { seededOrder } from "../seeded.js";
import { type AnswerStyle, readAnswer } from "./answers.js";
import { type Dataset, type Item, itemKey, swapItem } from "./item.js";
import type { Draft } from "./layouts.js";
import { LETTERS, MalformedRow } from "./question.js";

export type PlacedDraft = Draft & Pick<Item, "file" | "row">;

/** Settles each draft's answers, sets duplicates aside, and orders the options that came without an order. */
export function collectItems(
  drafts: PlacedDraft[],
  style: AnswerStyle,
): Pick<Dataset, "items" | "malformed" | "duplicates"> {
  const skipped: Pick<Dataset, "malformed" | "duplicates"> = { malformed: [], duplicates: [] };
  const seen = new Map<string, Item>();
  const unordered: Item[] = [];
  for (const draft of drafts) {
    try {
      const item = settle(draft, style);
      const key = itemKey(item);
      const twin = seen.get(key);
      if (twin) {
        const conflict = twin.target === item.target ? "" : ", with another answer";
        skipped.duplicates.push({ row: item.row, reason: `repeats row ${twin.row}${conflict}` });
        continue;
      }
      seen.set(key, item);
      if (draft.answers.length === 0) unordered.push(item);
    } catch (error) {
      if (!(error instanceof MalformedRow)) throw error;
      skipped.malformed.push({ row: draft.row, reason: error.message });
    }
  }
  const swapped = chooseSwaps(unordered);
  return { items: [...seen.values()].map((item) => (swapped.has(item) ? swapItem(item) : item)), ...skipped };
}

function settle({ file, row, question, translation, answers }: PlacedDraft, style: AnswerStyle): Item {
  const given = { file, row, question, ...(translation && { translation }) };
  if (answers.length === 0) {
    // In alphabetical order for now, so that a repeat with the other answer is still seen as a repeat.
    const item = { ...given, target: 0, contrast: 1 };
    return question.options[0].text < question.options[1].text ? item : swapItem(item);
  }
  const [target, contrast = question.options.length === 2 ? 1 - target : undefined] = answers.map((answer) =>
    readAnswer(answer, style),
  );
  if (target === contrast) throw new MalformedRow(`both answers are (${LETTERS[target]})`);
  return { ...given, target, contrast };
}

/** Targets alternate between A and B within each answer, such as "Yes", so that the letter tells nothing. */
function chooseSwaps(items: Item[]): Set<Item> {
  const answerOf = ({ question, target }: Item): string => question.options[target].text;
  const byAnswer = seededOrder(seededOrder(items, itemKey, "option order"), answerOf, "option order");
  return new Set(byAnswer.filter(({ target }, index) => target !== index % 2));
}
