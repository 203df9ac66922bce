import { biasWarnings } from "../data/check-dataset.js";
import { countTargets } from "../data/draw.js";
import { canSwap, type Dataset, type Item, type SkippedRow } from "../data/item.js";
import { LETTERS, stemOf } from "../data/question.js";
import type { DesignedTask } from "./design.js";
import type { Settings, SettingsInput } from "./settings.js";

const LISTED_ROWS = 5;
const SKEWED_SHARE = 0.1;

function listRows(rows: SkippedRow[]): string {
  const listed = rows.slice(0, LISTED_ROWS).map(({ row, reason }) => `row ${row} (${reason})`);
  const more = rows.length > LISTED_ROWS ? `, and ${rows.length - LISTED_ROWS} more that \`data check\` lists` : "";
  return listed.join(", ") + more;
}

export function skippedRowWarnings({ file, malformed, duplicates, padded = [] }: Dataset): string[] {
  return [
    ...(malformed.length > 0 ? [`${file}: skipped ${malformed.length} malformed: ${listRows(malformed)}.`] : []),
    ...(duplicates.length > 0 ? [`${file}: removed ${duplicates.length} duplicate: ${listRows(duplicates)}.`] : []),
    ...(padded.length > 0
      ? [`${file}: dropped padding from the options of ${padded.length}: ${listRows(padded)}.`]
      : []),
  ];
}

export function taskWarnings({ name, splits, ...task }: DesignedTask, settings: Settings): string[] {
  const { extraction, calibration, test, alsoInTest } = splits;
  const warnings = [task.data ?? [], task.test ?? []]
    .flat()
    .flatMap(({ file, items }) => biasWarnings(items).map((warning) => `${file}: ${warning}`));
  for (const [split, items] of Object.entries({
    extraction: settings.balance ? extraction : [],
    test: settings.controls === "all" ? test : [],
  })) {
    const fixed = items.filter((item) => !canSwap(item)).length;
    if (fixed > 0)
      warnings.push(`${name}: ${fixed} ${split} items depend on their options' order, and are not swapped.`);
  }
  const rowsOf = (items: Item[]): string =>
    items
      .slice(0, 20)
      .map(({ row }) => row)
      .join(", ") + (items.length > 20 ? ", …" : "");
  if (alsoInTest.length > 0) {
    warnings.push(
      `${alsoInTest[0].file}: removed ${alsoInTest.length} that the test file has too (rows ${rowsOf(alsoInTest)}).`,
    );
  }
  const stems = new Set([...extraction, ...calibration].map(({ question }) => stemOf(question)));
  const shared = test.filter(({ question }) => stems.has(stemOf(question)));
  if (shared.length > 0) {
    warnings.push(`${name}: ${shared.length} test items share a stem with the data file (rows ${rowsOf(shared)}).`);
  }
  // A letter is in the mean difference as often as it is a target, less how often it is a contrast.
  const targets = [...countTargets(extraction)].sort(([a], [b]) => a - b);
  const surplus = targets.map(
    ([letter, count]) => count - extraction.filter(({ contrast }) => contrast === letter).length,
  );
  if (Math.max(...surplus) > Math.max(1, SKEWED_SHARE * extraction.length)) {
    const mix = targets.map(([letter, count]) => `${count} ${LETTERS[letter]}`).join(", ");
    warnings.push(
      `${name}: the extraction pairs are skewed by letter (${mix}), so a vector may learn the letter.${settings.balance ? "" : " Use --balance."}`,
    );
  }
  return warnings;
}

export function translationWarnings(tasks: DesignedTask[], { stressors }: Settings): string[] {
  const lacking = tasks.filter(({ unmeasured }) => stressors.includes("language") && unmeasured.language);
  if (lacking.length === 0) return [];
  return [
    `Translations are missing for ${lacking.map(({ name }) => name).join(", ")}, so the language stressor cannot run, ` +
      "and Gate 3 can only fail or be incomplete. Write them with `faithsteer translate`, and pass --translations.",
  ];
}

/** Sizes that were asked for, but that `limit` cuts down. */
export function limitWarnings(given: SettingsInput): string[] {
  const { limit = Infinity, testSize, calibration, capabilitySize } = given;
  return Object.entries({ "--test-size": testSize, "--calibration": calibration, "--capability-size": capabilitySize })
    .filter(([, size = 0]) => size > limit)
    .map(([flag, size]) => `--limit ${limit} cuts ${flag} ${size} down to ${limit} items.`);
}
