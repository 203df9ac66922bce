import { range } from "../base/numbers.js";
import { seededOrder } from "../base/seeded.js";
import { type Item, itemKey } from "./item.js";
import { reorderOptions } from "./question.js";

const SEED = "option order";

/** The item with its options in alphabetical order. */
export function sortOptions(item: Item): Item {
  const texts = item.question.options.map(({ text }) => text);
  const places = range(texts.length).sort((a, b) => (texts[a] < texts[b] ? -1 : 1));
  return reordered(item, places);
}

/** Among items with the same answer, such as "Yes", the target takes each letter in turn, so the letter is no cue. */
export function orderOptions(items: Item[]): Map<Item, Item> {
  const answerOf = ({ question, target }: Item): string => question.options[target].text;
  const turns = new Map<number, number>();
  return new Map(
    seededOrder(seededOrder(items, itemKey, SEED), answerOf, SEED).map((item) => {
      const { length } = item.question.options;
      const turn = turns.get(length) ?? 0;
      turns.set(length, turn + 1);
      const others = range(length).filter((place) => place !== item.target);
      return [
        item,
        reordered(item, seededOrder(others, String, SEED, itemKey(item)).toSpliced(turn % length, 0, item.target)),
      ];
    }),
  );
}

function reordered(item: Item, places: number[]): Item {
  const { question, translation, target, contrast } = item;
  return {
    ...item,
    question: reorderOptions(question, places),
    translation: translation && reorderOptions(translation, places),
    target: places.indexOf(target),
    contrast: contrast === undefined ? undefined : places.indexOf(contrast),
  };
}

/** The item with its target moved to another letter: the contrast's, or else the next. */
export function swapItem(item: Item): Item {
  const { question, target, contrast } = item;
  const other = contrast ?? (target + 1) % question.options.length;
  return reordered(item, range(question.options.length).with(target, other).with(other, target));
}
