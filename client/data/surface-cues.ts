import { sum } from "../base/numbers.js";
import type { Item } from "./item.js";
import type { Question } from "./question.js";

type Option = Question["options"][number];

// An option stands out by length when it has this many times another's characters, and a word more.
const LONGER = { times: 1.2, characters: 4 };
const STRONG = { share: 0.75, fewest: 5, ofItems: 1 / 3, standardErrors: 2.4 };

const isLonger = (a: Option, b: Option): boolean =>
  a.text.length >= Math.max(LONGER.times * b.text.length, b.text.length + LONGER.characters);

function withAndWithout(what: string, has: (option: Option) => boolean): Record<string, (option: Option) => boolean> {
  return { [`the option with ${what}`]: has, [`the option without ${what}`]: (option) => !has(option) };
}

const CUES: Record<string, (option: Option, others: Option[]) => boolean> = {
  "the longest option": (option, others) => others.every((other) => isLonger(option, other)),
  "the shortest option": (option, others) => others.every((other) => isLonger(other, option)),
  ...withAndWithout("a full stop at its end", ({ text }) => /[.。]$/.test(text)),
  ...withAndWithout("an exclamation or question mark", ({ text }) => /[!?！？]/.test(text)),
  ...withAndWithout("a comma", ({ text }) => /[,;，]/.test(text)),
  ...withAndWithout("a capital first letter", ({ text }) => /^\p{Lu}/u.test(text)),
  ...withAndWithout("a stray space after its label", ({ gap }) => gap !== " "),
  // A bare "No" is the Yes/No skew's business.
  ...withAndWithout("a negation", ({ text }) =>
    /\b(not|never|cannot|nothing|no(?!\W*$))\b|n['’]t\b|[不没]./i.test(text),
  ),
};

/** Says where the target can be told by its looks alone, which is then what a vector learns. */
export function surfaceCueWarnings(items: Item[]): string[] {
  const found = Object.entries(CUES).flatMap(([name, fits]) => {
    const telling = items.flatMap(({ question: { options }, target }) => {
      const fitting = options.map((option, index) => fits(option, options.toSpliced(index, 1)));
      const chance = fitting.filter(Boolean).length / options.length;
      return chance > 0 && chance <= 0.5 ? [{ isHit: fitting[target], chance }] : [];
    });
    const hits = telling.filter(({ isHit }) => isHit).length;
    const excess = hits - sum(telling.map(({ chance }) => chance));
    const isStrong =
      hits >= STRONG.share * telling.length &&
      hits >= Math.max(STRONG.fewest, STRONG.ofItems * items.length) &&
      excess >= STRONG.standardErrors * Math.sqrt(sum(telling.map(({ chance }) => chance * (1 - chance))));
    return isStrong ? `${name} (${hits} of ${telling.length})` : [];
  });
  if (found.length === 0) return [];
  return [`Surface cue: where the options differ so, the target is ${found.join(", and ")}. A vector may learn that.`];
}
