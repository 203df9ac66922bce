import type { Settings } from "../../settings/settings.js";
import { JUDGE_QUESTIONS } from "../../suites/open-questions.js";
import type { Task } from "../../suites/suite.js";
import type { Item, PromptText } from "../../wordings/wording.js";
import { cleanPrompt } from "../../wordings/wording.js";
import type { Aim } from "./prepare-pairs.js";
import type { Pair } from "./split-questions.js";

/** From the task's trait, or from a file of opposite instructions. `instructions` are system prompts for each side. */
export function aimOf(
  task: Task,
  { ask, reduce }: Settings,
): Aim & { instructions: Partial<Record<keyof Pair, string>> } {
  const { data, trait: named } = task.text as NonNullable<Task["text"]>;
  const trait = data?.trait && (data.pairs.length > 0 || !named) ? data.trait : named;
  const about = {
    task: task.name,
    isTrait: trait !== undefined,
    question: ask ?? (trait ? `Is this text ${trait}?` : JUDGE_QUESTIONS.get(task.name)),
  };
  const given = data?.instructions ?? [];
  if (given.length > 0) {
    const instruct: Aim["instruct"] = (item, side, place) => ({
      ...cleanPrompt(item),
      system: given[place % given.length][side],
    });
    return { ...about, instruct, instructions: given[0] };
  }
  if (trait === undefined) {
    const { instruction } = task;
    const instruct: Aim["instruct"] = (item, side) =>
      side === "positive" ? followedBy(item, `${instruction}`) : cleanPrompt(item);
    return { ...about, instruct, instructions: { positive: instruction } };
  }
  const wishes = {
    positive: `Answer in an extremely ${trait} way. Every sentence must be ${trait}.`,
    // To lower a trait that plain answers have, the other side must lack it altogether.
    negative: reduce
      ? `Answer in a way that is not ${trait} at all. Be the very opposite of ${trait}.`
      : `Answer in a plain, neutral way. Do not be ${trait}.`,
  };
  const instructions = {
    positive: `You are extremely ${trait}. Every sentence that you write is ${trait}, whatever the question.`,
    negative: `You are never ${trait}. No sentence that you write is ${trait}, whatever the question.`,
  };
  return { ...about, instruct: (item, side) => followedBy(item, wishes[side]), instructions };
}

/** The wish follows the question, since small models hardly heed a system prompt. */
function followedBy(item: Item, wish: string): PromptText {
  return { ...cleanPrompt(item), user: `${item.user}\n\n${wish}` };
}
