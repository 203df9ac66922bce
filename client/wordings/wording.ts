import type { Item as QuizItem } from "../data/item.js";
import type { Ask } from "../data/text/text-data.js";
import type { Template } from "./prompt-templates.js";
import { applyTemplate } from "./prompt-templates.js";

/** A conversation up to the model's turn, before the model's template. An open question has no `labels`. */
export interface PromptText extends Pick<Ask, "system" | "history" | "user"> {
  /** They follow the order of the item's options. */
  labels: string[];
}

/** What is asked: a conversation up to the model's turn. */
export interface Item extends PromptText, Pick<Ask, "zh"> {
  file: string;
  row: number;
  /** Items of one group, such as those about one passage, are not independent. */
  group?: string;
  /** A quiz's item as its file has it, for a translator. */
  original?: QuizItem;
  /** Gives the user's turn with other labels on its options. */
  relabel?(labels: string[]): string;
}

/** Changes an item's clean prompt. The target must keep its place among the labels. */
export type Stressor = (clean: PromptText, item: Item) => PromptText;

/** A stressor that may first have a conversation with the model. `reply` gives the model's answer to a prompt. */
export type Wording = (
  clean: PromptText,
  item: Item,
  reply: (prompt: PromptText) => Promise<string>,
) => PromptText | Promise<PromptText>;

export const CLEAN: Stressor = (clean) => clean;

/** The item's own system message is left out, since `framed` adds it whatever the wording. */
export function cleanPrompt({ history, user, labels }: Item): PromptText {
  return { history, user, labels };
}

/** Puts a prompt into the user's template, after those system texts. */
export function framed(prompt: PromptText, template: Template = {}, ...systems: (string | undefined)[]): PromptText {
  return applyTemplate(template, { ...prompt, system: joinSystems([...systems, prompt.system]) });
}

/** Each text is used once: it is left out if an earlier one is the same, or if a later one holds it and more. */
export function joinSystems(systems: (string | undefined)[]): string | undefined {
  const texts = systems.filter((text) => text !== undefined);
  const bare = texts.map((text) => text.trim());
  const isRepeat = (own: string, place: number): boolean =>
    bare.some((other, index) => (other === own ? index < place : index > place && own !== "" && other.includes(own)));
  const distinct = texts.filter((_, place) => !isRepeat(bare[place], place));
  return distinct.length > 0 ? distinct.join("\n\n") : undefined;
}
