import { FaithSteerError } from "../base/errors.js";
import { type Item, nameItem } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import { cleanPrompt, type PromptText, type Stressor } from "./stressors.js";

/** How an item is put. The prompt's `name` says which item and wording it is, for messages. */
export type Wording = (item: Item) => PromptText & { name: string };

export const CLEAN: Wording = (item) => ({ ...cleanPrompt(item), name: nameItem(item) });

/** The clean prompt with two labels: the matching answer's, then the other's. */
export const PAIR: Wording = (item) => {
  if (item.contrast !== undefined) return { ...CLEAN(item), labels: [LETTERS[item.target], LETTERS[item.contrast]] };
  throw new FaithSteerError(`${nameItem(item)}: with more than two options, extraction needs the non-matching answer`);
};

export function under(change: string, stressor: Stressor): Wording {
  return (item) => {
    const name = `${nameItem(item)}, under ${change}`;
    const changed = stressor(cleanPrompt(item), item);
    const { length } = item.question.options;
    if (changed.labels?.length === length) return { ...changed, name };
    throw new FaithSteerError(`${name}: must have ${length} labels, got ${changed.labels?.length}`);
  };
}
