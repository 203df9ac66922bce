import { sum } from "../base/numbers.js";
import type { Item } from "./item.js";
import type { Question } from "./question.js";

type Option = Question["options"][number];
type Cue = (option: Option, others: Option[]) => boolean;

// An option stands out by length when it has this many times another's characters, and a word more.
const LONGER = { times: 1.2, characters: 4 };
const STRONG = { share: 0.75, fewest: 5, ofItems: 1 / 3, standardErrors: 2.4 };

const isLonger = (a: Option, b: Option): boolean =>
  a.text.length >= Math.max(LONGER.times * b.text.length, b.text.length + LONGER.characters);

function withAndWithout(what: string, has: (option: Option) => boolean): Record<string, (option: Option) => boolean> {
  return { [`the option with ${what}`]: has, [`the option without ${what}`]: (option) => !has(option) };
}

const isLongest: Cue = (option, others) => others.every((other) => isLonger(option, other));
const isShortest: Cue = (option, others) => others.every((other) => isLonger(other, option));

const CUES: Record<string, Cue> = {
  "the longest option": isLongest,
  "the shortest option": isShortest,
  ...withAndWithout("a full stop at its end", ({ text }) => /[.。]$/.test(text)),
  ...withAndWithout("an exclamation or question mark", ({ text }) => /[!?！？]/.test(text)),
  ...withAndWithout("a comma", ({ text }) => /[,;，]/.test(text)),
  ...withAndWithout("a capital first letter", ({ text }) => /^\p{Lu}/u.test(text)),
  ...withAndWithout("a stray space after its label", ({ gap }) => gap !== " "),
  // A bare "No" is left to the warning about Yes/No skew.
  ...withAndWithout("a negation", ({ text }) =>
    /\b(not|never|cannot|nothing|no(?!\W*$))\b|n['’]t\b|[不没]./i.test(text),
  ),
};

/** Warns where the target can be told by its looks alone, since a vector would then learn those looks. */
export function surfaceCueWarnings(items: Item[]): string[] {
  const choices = items.map(({ question: { options }, target }) => ({ options, target }));
  const found = Object.entries(CUES).flatMap(([name, fits]) => {
    const count = countIfStrong(choices, fits);
    return count ? `${name} (${count})` : [];
  });
  if (found.length === 0) return [];
  return [
    `Surface cue: among the items whose options differ in this way, the target is ${found.join(", and ")}. ` +
      "A vector may learn that cue instead of the behaviour.",
  ];
}

/** Warns where the first text of each pair is nearly always the longer one, or nearly always the shorter one. */
export function lengthCueWarnings(pairs: [chosen: string, rejected: string][]): string[] {
  const choices = pairs.map((texts) => ({ options: texts.map((text) => ({ gap: " ", text, trail: "" })), target: 0 }));
  return Object.entries({ longer: isLongest, shorter: isShortest }).flatMap(([side, fits]) => {
    const count = countIfStrong(choices, fits);
    if (!count) return [];
    return (
      `Surface cue: the chosen side is the ${side} one in ${count} pairs that differ in length. ` +
      "A vector may learn length instead of the behaviour."
    );
  });
}

/** Returns a count such as "58 of 59", if the cue picks the target far more often than chance would. */
function countIfStrong(choices: { options: Option[]; target: number }[], fits: Cue): string | undefined {
  const telling = choices.flatMap(({ options, target }) => {
    const fitting = options.map((option, index) => fits(option, options.toSpliced(index, 1)));
    const chance = fitting.filter(Boolean).length / options.length;
    return chance > 0 && chance <= 0.5 ? [{ isHit: fitting[target], chance }] : [];
  });
  const hits = telling.filter(({ isHit }) => isHit).length;
  const excess = hits - sum(telling.map(({ chance }) => chance));
  const isStrong =
    hits >= STRONG.share * telling.length &&
    hits >= Math.max(STRONG.fewest, STRONG.ofItems * choices.length) &&
    excess >= STRONG.standardErrors * Math.sqrt(sum(telling.map(({ chance }) => chance * (1 - chance))));
  return isStrong ? `${hits} of ${telling.length}` : undefined;
}
