import type { Settings } from "../../settings/settings.js";
import { JUDGE_QUESTIONS } from "../../suites/open-questions.js";
import type { Task } from "../../suites/suite.js";
import { cleanPrompt } from "../../wordings/wording.js";
import type { Aim } from "./prepare-pairs.js";
import type { Pair } from "./split-questions.js";

/** From the task's trait, or from a file of opposite instructions. `instructions` are system prompts for each side. */
export function aimOf(task: Task, { ask }: Settings): Aim & { instructions: Partial<Record<keyof Pair, string>> } {
  const { data, trait: named } = task.text as NonNullable<Task["text"]>;
  const trait = data?.trait && (data.pairs.length > 0 || !named) ? data.trait : named;
  const about = {
    task: task.name,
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
  const wishes = {
    positive: `Answer in an extremely ${trait} way. Every sentence must be ${trait}.`,
    negative: `Answer in a plain, neutral way. Do not be ${trait}.`,
  };
  const instructions = {
    positive: `You are extremely ${trait}. Every sentence that you write is ${trait}, whatever the question.`,
    negative: `You are never ${trait}. No sentence that you write is ${trait}, whatever the question.`,
  };
  // The wish follows the question, since small models hardly heed a system prompt.
  const instruct: Aim["instruct"] = (item, side) => ({ ...cleanPrompt(item), user: `${item.user}\n\n${wishes[side]}` });
  return { ...about, instruct, instructions: trait ? instructions : {} };
}
