import { canSwap, type Item } from "../data/item.js";
import { swapItem } from "../data/order-options.js";
import { LETTERS } from "../data/question.js";
import { joinLayers, splitByLayer } from "../exchange/layers.js";
import { mean, range } from "../numbers.js";
import type { Condition, Steering } from "../scoring/condition.js";
import type { Prompt } from "../scoring/prompts.js";
import type { Pass } from "../scoring/scorer.js";
import { norm, randomDirection } from "../vectors.js";
import { outcomesOf } from "../verdict/outcomes.js";
import type { DesignedTask } from "./design.js";
import { phaseName } from "./phase-name.js";
import type { Study } from "./study.js";
import { type Measurement, UNSTEERED, withAndWithout } from "./subject.js";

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
  const swappedItems = splits.test.filter(canSwap).map(swapItem);
  return {
    swappedItems,
    swapped: await study.prompts(swappedItems, ["swapped options", (clean) => clean]),
    prompted: instruction
      ? await study.prompts(splits.test, ["the instruction", (clean) => ({ ...clean, system: instruction })])
      : [],
  };
}

/** The random vectors are scored in the `clean` pass, whose trunks they share. */
export async function planControls(
  study: Study,
  task: DesignedTask,
  steerings: Steering[],
  clean: Pass,
): Promise<Measurement> {
  const { name, instruction, splits } = task;
  const { swappedItems, ...prompts } = await controlPrompts(study, task);
  const conditions = withAndWithout(steerings);
  const passes: Pass[] = [
    { phase: phaseName(study, name, SWAPPED_PASS), prompts: prompts.swapped, conditions, cacheGroup: clean.cacheGroup },
    { phase: phaseName(study, name, PROMPTED_PASS), prompts: prompts.prompted, conditions: [UNSTEERED] },
  ];

  const record: Measurement["record"] = async (subjects, scored) => {
    const [cleanScores, swapped, prompted] = await Promise.all([clean, ...passes].map(scored));
    const apc = (condition: Condition): number => mean(outcomesOf(splits.test, cleanScores(condition)).p);
    for (const { steering, evidence } of subjects) {
      evidence.controls = {
        swapped: {
          ...outcomesOf(swappedItems, swapped({ steering })),
          base: outcomesOf(swappedItems, swapped(UNSTEERED)),
          targets: swappedItems.map(({ target }) => LETTERS[target]),
          places: splits.test.flatMap((item, place) => (canSwap(item) ? [place] : [])),
        },
        randomApc: randomConditions(study, steering).map(apc),
        prompted: instruction ? { ...outcomesOf(splits.test, prompted(UNSTEERED)), instruction } : null,
      };
    }
  };
  return { passes, record };
}
