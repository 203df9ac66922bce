import { type Item, swapItem } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import { joinLayers, splitByLayer } from "../exchange/layers.js";
import { mean, range } from "../numbers.js";
import type { Condition, Steering } from "../scoring/condition.js";
import type { Prompt } from "../scoring/prompts.js";
import type { Score } from "../scoring/scorer.js";
import { norm, randomDirection } from "../vectors.js";
import { outcomesOf } from "../verdict/outcomes.js";
import type { DesignedTask } from "./design.js";
import { phaseName } from "./phase-name.js";
import { scoreInParts } from "./score-in-parts.js";
import type { Study } from "./study.js";
import { type Subject, UNSTEERED } from "./subject.js";

export const RANDOM_VECTORS = 19;
export const [SWAPPED_PASS, PROMPTED_PASS] = ["options swapped", "prompting"];

/** Random vectors that push as hard as `steering`. Methods that push equally hard share them, and their scores. */
export function randomConditions(study: Study, steering: Steering): Condition[] {
  if (study.design.settings.controls === "none") return [];
  const length = norm(steering.values);
  const alpha = Number(Math.abs(steering.alpha * length).toPrecision(5));
  const shares = splitByLayer(steering).map(({ layer, values }) => ({ layer, share: norm(values) / length }));
  return range(RANDOM_VECTORS).map((index) => {
    const direction = randomDirection(study.model.width, "control", study.design.settings.seed, index);
    // One direction at all layers, so that its pushes add up, as a real vector's do.
    const parts = shares.map(({ layer, share }) => ({ layer, values: direction.map((value) => value * share) }));
    return { steering: { ...steering, ...joinLayers(parts), alpha } };
  });
}

export async function controlPrompts(
  study: Study,
  { splits, instruction }: DesignedTask,
): Promise<{ swappedItems: Item[]; swapped: Prompt[]; prompted: Prompt[] }> {
  const swappedItems = splits.test.map(swapItem);
  return {
    swappedItems,
    swapped: await study.prompts(swappedItems, ["swapped options", (clean) => clean]),
    prompted: instruction
      ? await study.prompts(splits.test, ["the instruction", (clean) => ({ ...clean, system: instruction })])
      : [],
  };
}

export async function scoreSwapped(
  study: Study,
  task: DesignedTask,
  subjects: Subject[],
): Promise<(condition: Condition) => Score[]> {
  const { swapped } = await controlPrompts(study, task);
  study.progress.begin(phaseName(study, task.name, SWAPPED_PASS));
  return scoreInParts(study, swapped, [UNSTEERED, ...subjects.map(({ steering }) => ({ steering }))], { keep: true });
}

/** The random vectors were scored with the clean prompts, whose trunks they share, so here they come from the log. */
export async function measureControls(study: Study, task: DesignedTask, subjects: Subject[]): Promise<void> {
  const { scorer } = study;
  const { test } = task.splits;
  const { instruction } = task;
  const { swappedItems, prompted } = await controlPrompts(study, task);
  const swappedScores = await scoreSwapped(study, task, subjects);
  study.progress.begin(phaseName(study, task.name, PROMPTED_PASS));
  const promptedScores = await scorer.score(prompted, [UNSTEERED]);
  for (const { steering, evidence } of subjects) {
    const random = randomConditions(study, steering);
    const randomScores = await scorer.score(await study.prompts(test), random);
    evidence.controls = {
      swapped: {
        ...outcomesOf(swappedItems, swappedScores({ steering })),
        base: outcomesOf(swappedItems, swappedScores(UNSTEERED)),
        targets: swappedItems.map(({ target }) => LETTERS[target]),
      },
      randomApc: random.map((condition) => mean(outcomesOf(test, randomScores(condition)).p)),
      prompted: instruction ? { ...outcomesOf(test, promptedScores(UNSTEERED)), instruction } : null,
    };
  }
}
