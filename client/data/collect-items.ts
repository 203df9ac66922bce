import { quoted } from "../base/printable.js";
import { type AnswerStyle, readAnswer } from "./answers.js";
import { type Dataset, type Item, itemKey, type SkippedRow } from "./item.js";
import type { Draft } from "./layouts.js";
import { orderOptions, sortOptions } from "./order-options.js";
import { endsInPadding } from "./padding.js";
import { LETTERS, MalformedRow, withoutLastOption } from "./question.js";
import { dropRepeats, plainOptions } from "./repeats.js";

export type PlacedDraft = Draft & Pick<Item, "file" | "row">;

/** Finds each draft's target, removes repeats, and puts options that came without an order into a seeded one. */
export function collectItems(
  drafts: PlacedDraft[],
  style: AnswerStyle,
): Required<Pick<Dataset, "items" | "malformed" | "duplicates" | "padded">> {
  const fillers = new Set(drafts.map(({ listed }) => listed?.filler));
  const [unanswered, padded]: SkippedRow[][] = [[], []];
  const unordered = new Set<Item>();
  const settled = drafts.flatMap((draft) => {
    try {
      const { filler, ...item } = settle(draft, style, fillers);
      if (filler) padded.push({ row: draft.row, reason: quoted(filler) });
      if (!draft.isUnordered) return [item];
      // The options are sorted first, so that a repeat is found in whatever order it listed them.
      const sorted = sortOptions(item);
      unordered.add(sorted);
      return [sorted];
    } catch (error) {
      if (!(error instanceof MalformedRow)) throw error;
      unanswered.push({ row: draft.row, reason: error.message });
      return [];
    }
  });
  const { items, malformed, duplicates } = dropRepeats(settled, ({ row }) => `row ${row}`);
  // Skipped questions are ordered too, so that skipping one changes no other item's order of options.
  const ordered = orderOptions([...new Map([...unordered].reverse().map((item) => [itemKey(item), item])).values()]);
  const rowsOf = (some: typeof malformed): SkippedRow[] => some.map(({ item, reason }) => ({ row: item.row, reason }));
  return {
    items: items.map((item) => ordered.get(item) ?? item),
    malformed: [...unanswered, ...rowsOf(malformed)],
    duplicates: rowsOf(duplicates),
    padded,
  };
}

function settle(draft: PlacedDraft, style: AnswerStyle, fillers: Set<string | undefined>): Item & { filler?: string } {
  const { file, row, passage, listed } = draft;
  let { question, translation } = draft;
  let filler = listed?.filler;
  const [target = draft.target as number, given] = draft.answers.map((answer) => readAnswer(answer, style));
  const last = question.options.length - 1;
  if (listed && ![target, given].includes(last) && endsInPadding(question, fillers)) {
    filler = question.options[last].text;
    question = withoutLastOption(question);
    if (translation?.options[last]) translation = withoutLastOption(translation);
  }
  const { length } = question.options;
  if (translation && translation.options.length !== length) {
    throw new MalformedRow(`zh: must have the question's ${length} options, got ${translation.options.length}`);
  }
  // A file that only marks the true option gives no reason to prefer a false one, so the first is taken.
  const contrast = given ?? (length === 2 || draft.answers.length === 0 ? Number(target === 0) : undefined);
  if (target === contrast) throw new MalformedRow(`both answers are (${LETTERS[target]})`);
  const texts = plainOptions(question);
  if (texts.filter((text) => text === texts[target]).length > 1) {
    throw new MalformedRow(`the target ${quoted(texts[target])} is among the options twice`);
  }
  return {
    file,
    row,
    question,
    ...(translation && { translation }),
    ...(passage && { passage }),
    target,
    contrast,
    filler,
  };
}
