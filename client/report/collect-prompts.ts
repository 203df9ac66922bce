import type { Item } from "../data/item.js";
import type { Prompt } from "../scoring/prompts.js";
import { controlPrompts } from "../steps/controls.js";
import type { Study } from "../steps/study.js";
import type { PromptSet, PromptSetId } from "../store/prompt-file.js";
import { cleanPrompt } from "../stressors.js";

/** The prompts on which these tasks were evaluated. The study has already rendered each, so the server is not asked. */
export async function collectPrompts(study: Study, tasks: string[]): Promise<PromptSet[]> {
  const sets: PromptSet[] = [];
  const add = (id: PromptSetId, items: Item[], rendered: Prompt[]): void => {
    const prompts = rendered.map(({ text, labels }, index) => {
      const item = items[index];
      return { file: item.file, row: item.row, question: cleanPrompt(item).user, text, target: labels[item.target] };
    });
    if (prompts.length > 0) sets.push({ id, prompts });
  };

  for (const task of tasks.map((name) => study.task(name))) {
    const { test } = task.splits;
    add(["clean", task.name], test, await study.prompts(test));
    for (const [name, stressor] of Object.entries(task.stressors)) {
      add(["stress", task.name, name], test, await study.prompts(test, [name, stressor]));
    }
    if (study.design.settings.controls === "none") continue;
    const { swappedItems, swapped, prompted } = await controlPrompts(study, task);
    add(["swapped", task.name], swappedItems, swapped);
    add(["instruction", task.name], test, prompted);
  }
  for (const { name, parts } of study.design.benchmarks) {
    for (const [index, { items }] of parts.entries()) {
      add(["capability", name, `${index}`], items, await study.prompts(items));
    }
  }
  return sets;
}
