// A row's test items, from the run folder alone.

import { FaithSteerError } from "../base/errors.js";
import { nameItem } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import type { Verdict } from "../evidence/result.js";
import { loadPrompts, PROMPTS_FILE } from "../record/prompt-file.js";
import type { NamedPrompt } from "../scoring/prompts.js";
import { PREFILL } from "../scoring/prompts.js";
import type { Item } from "../wordings/wording.js";
import { framed } from "../wordings/wording.js";
import type { Shipment } from "./shipment.js";

/** `target` is the place of the target among the labels. */
export async function quizPrompts(
  { folder, record }: Pick<Shipment, "folder" | "record">,
  { task, items }: Verdict,
): Promise<(NamedPrompt & { target: number })[]> {
  const stored = (await loadPrompts(folder))?.find(({ id }) => id[0] === "clean" && id[1] === task)?.prompts;
  if (stored?.length !== items.length)
    throw new FaithSteerError(
      `${folder}: ${PROMPTS_FILE} lacks the test items of ${task}. Repeat the run to write it.`,
    );
  return stored.map(({ question: user, target }, index) => {
    const labels = LETTERS.slice(0, items[index].options);
    const prompt = framed({ user, labels }, record.settings.template);
    return { ...prompt, name: nameItem(items[index]), prefill: PREFILL, target: labels.indexOf(target) };
  });
}

export function openQuestions({ items, steered: { answers = [] } }: Verdict): Item[] {
  return items.map(({ file, row, conversation }, index) => {
    return { file, row, ...conversation, user: answers[index].question, labels: [] };
  });
}
