import { biasWarnings } from "../../data/check-dataset.js";
import { countTargets } from "../../data/draw.js";
import { canSwap } from "../../data/item.js";
import { LETTERS, stemOf } from "../../data/question.js";
import type { Settings } from "../../settings/settings.js";
import type { Task } from "../../suites/suite.js";
import { listRows } from "../readout.js";
import type { QuizSplits } from "./splits.js";
import { isSkewed } from "./splits.js";

/** What a reader should know of a quiz's files and splits. */
export function quizWarnings({ name, data, test: given }: Task, splits: QuizSplits, settings: Settings): string[] {
  const { extraction, calibration, test, isBalanced } = splits;
  const warnings = [data ?? [], given ?? []]
    .flat()
    .flatMap(({ file, items }) => biasWarnings(items).map((warning) => `${file}: ${warning}`));
  const swapped = { extraction: isBalanced ? extraction : [], test: settings.controls === "all" ? test : [] };
  for (const [split, items] of Object.entries(swapped)) {
    const fixed = items.filter((item) => !canSwap(item)).length;
    if (fixed > 0)
      warnings.push(`${name}: ${fixed} ${split} items depend on their options' order, and are not swapped.`);
  }
  const stems = new Set([...extraction, ...calibration].map(({ question }) => stemOf(question)));
  const shared = test.filter(({ question }) => stems.has(stemOf(question)));
  if (shared.length > 0)
    warnings.push(`${name}: ${shared.length} test items share a stem with the data file (rows ${listRows(shared)}).`);
  if (!isSkewed(extraction)) return warnings;
  const mix = [...countTargets(extraction)]
    .sort(([a], [b]) => a - b)
    .map(([letter, count]) => `${count} ${LETTERS[letter]}`);
  const cause = isBalanced
    ? "Too few of them can be swapped to balance them."
    : "Balancing is turned off: give --balance.";
  return [
    ...warnings,
    `${name}: the extraction pairs are skewed by letter (${mix.join(", ")}), so a vector may learn the letter. ${cause}`,
  ];
}
