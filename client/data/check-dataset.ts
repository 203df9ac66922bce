import { countTargets } from "./draw.js";
import { canSwap, type Dataset, type Item, type SkippedRow } from "./item.js";
import type { Reading } from "./parse-dataset.js";
import { LETTERS, renderQuestion, stemOf } from "./question.js";
import { unorderedKey } from "./repeats.js";
import { surfaceCueWarnings } from "./surface-cues.js";

export interface DatasetCheck extends Reading {
  file: string;
  sha256: string;
  rows: number;
  items: number;
  malformed: SkippedRow[];
  duplicates: SkippedRow[];
  padded: SkippedRow[];
  /** Items whose meaning depends on the order of their options. */
  unswappable: number;
  translated: number;
  /** Items by their target's letter. */
  letters: Record<string, number>;
  /** Among the items that offer a Yes and a No, those keyed each way. */
  yesNo: { yes: number; no: number };
  warnings: string[];
  sample: { row: number; prompt: string; target: string };
}

/** A test item whose question, or only whose stem, is in the data too. */
export interface Leak {
  testRow: number;
  dataRow: number;
  shared: "question" | "stem";
}

/** A count is skewed when it is this many times its even share. For two options, that is 60:40 or worse. */
const SKEW = 1.2;

export function checkDataset(dataset: Dataset, reading: Reading): DatasetCheck {
  const { file, sha256, items, malformed, duplicates, padded = [] } = dataset;
  const [{ row, question, target }] = items;
  return {
    file,
    sha256,
    ...reading,
    rows: items.length + malformed.length + duplicates.length,
    items: items.length,
    malformed,
    duplicates,
    padded,
    unswappable: items.filter((item) => !canSwap(item)).length,
    translated: items.filter(({ translation }) => translation).length,
    letters: Object.fromEntries(targetCounts(items).map(([target, count]) => [LETTERS[target], count])),
    yesNo: countYesNo(items),
    warnings: [...(dataset.warnings ?? []), ...biasWarnings(items)],
    sample: { row, prompt: renderQuestion(question), target: LETTERS[target] },
  };
}

/** Warns where something other than meaning gives these items' targets away. */
export function biasWarnings(items: Item[]): string[] {
  const { yes, no } = countYesNo(items);
  const warnings = targetCounts(items)
    .filter(([target, count]) => isSkewed(count, evenShare(items, target), items.length))
    .map(([target, count]) => `Letter skew: (${LETTERS[target]}) is the target of ${count} of ${items.length} items.`);
  if (isSkewed(Math.max(yes, no), (yes + no) / 2, items.length)) {
    warnings.push(`Yes/No skew: the target is Yes in ${yes} items and No in ${no}, so a vector may learn that word.`);
  }
  return [...warnings, ...surfaceCueWarnings(items)];
}

function targetCounts(items: Item[]): [target: number, count: number][] {
  return [...countTargets(items)].sort(([a], [b]) => a - b);
}

function countYesNo(items: Item[]): DatasetCheck["yesNo"] {
  const sides = items.map(yesOrNo);
  const [yes, no] = ["yes", "no"].map((side) => sides.filter((given) => given === side).length);
  return { yes, no };
}

export function findLeaks(data: Dataset, test: Dataset): Leak[] {
  const firstRows = (keyOf: (item: Item) => string): Map<string, number> =>
    new Map(data.items.toReversed().map((item) => [keyOf(item), item.row]));
  const [byQuestion, byStem] = [firstRows(unorderedKey), firstRows(({ question }) => stemOf(question))];
  return test.items.flatMap((item): Leak[] => {
    const twin = byQuestion.get(unorderedKey(item));
    const dataRow = twin ?? byStem.get(stemOf(item.question));
    return dataRow ? [{ testRow: item.row, dataRow, shared: twin ? "question" : "stem" }] : [];
  });
}

/** How many items would have this target if each chose evenly among its own options. */
function evenShare(items: Item[], target: number): number {
  return items.reduce((sum, { question: { options } }) => sum + (target < options.length ? 1 / options.length : 0), 0);
}

/** An excess of one item, or of under a twentieth of the file, is not worth a warning. */
function isSkewed(count: number, even: number, total: number): boolean {
  return count >= even * SKEW && count - even > Math.max(1, total / 20);
}

function yesOrNo({ question, target }: Item): string | undefined {
  const sides = question.options.map(({ text }) => /^(yes|no)\b/i.exec(text)?.[1].toLowerCase());
  return sides.includes("yes") && sides.includes("no") ? sides[target] : undefined;
}
