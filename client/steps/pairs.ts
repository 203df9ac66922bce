import { type Item, nameItem } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import { type Splits, splitTask } from "../data/splits.js";
import { FaithSteerError } from "../errors.js";
import type { Activations } from "../methods/methods.js";
import type { Prompt } from "../scoring/prompts.js";
import { cleanPrompt } from "../stressors.js";
import type { DesignedTask } from "./design.js";
import { phaseName } from "./phase-name.js";
import type { Study } from "./study.js";

export interface CapturedPairs {
  splits: Splits;
  prompts: Prompt[];
  activationsAt(layer: number): Activations;
}

/** Reads `h+` and `h-` for a seed's extraction split, at each of the layers. */
export async function capturePairs(
  study: Study,
  task: DesignedTask,
  seed: number,
  layers: number[],
): Promise<CapturedPairs> {
  const splits = splitTask(task, study.design.settings, seed);
  const prompts = await pairPrompts(study, task, splits);
  const residualOf = await study.scorer.capture(phaseName(study, task.name, "extraction", seed), prompts, layers);
  const activationsAt = (layer: number): Activations => ({
    positive: prompts.map((prompt) => residualOf(prompt, 0, layer)),
    negative: prompts.map((prompt) => residualOf(prompt, 1, layer)),
  });
  return { splits, prompts, activationsAt };
}

export function pairPrompts(study: Study, task: DesignedTask, { extraction }: Splits): Promise<Prompt[]> {
  if (extraction.length > 0) return answerPrompts(study, extraction);
  const cause = task.data ? "the test and calibration splits take every item" : "give --data";
  throw new FaithSteerError(`${task.name}: extraction needs 1 or more pairs, got 0: ${cause}`);
}

/** Each item with two labels: the matching answer's, then the other's. */
export function answerPrompts(study: Study, items: Item[]): Promise<Prompt[]> {
  const prompts = items.map((item) => {
    if (item.contrast === undefined) {
      throw new FaithSteerError(
        `${nameItem(item)}: with more than two options, extraction needs the non-matching answer`,
      );
    }
    return { ...cleanPrompt(item), labels: [LETTERS[item.target], LETTERS[item.contrast]], name: nameItem(item) };
  });
  return study.tokenizer.tokenize(prompts, 1);
}
