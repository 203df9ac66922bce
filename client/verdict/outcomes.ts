import type { Item } from "../data/item.js";
import { mean, subtract, variance } from "../numbers.js";

/** How the items fared under one condition, in their order. */
export interface Outcomes {
  /** p(target), normalised over the item's options. */
  p: number[];
  /** 1 if the target is the top option, 0 if not, and a fraction in a tie. */
  correct: number[];
}

/** Steered outcomes, with the unsteered ones on the same prompts. */
export interface Paired extends Outcomes {
  base: Outcomes;
}

export interface Summary {
  acc: number;
  apc: number;
  /** The variance of the items' changes in p(target), as in the paper's Table 5. */
  var: number;
  /** The paper's Eq. 9, ACC·(1 − ACC). No gate uses it. */
  accVariance: number;
}

/** With several draws, each item's probabilities are averaged over them first. */
export function outcomesOf(items: Pick<Item, "target">[], ...draws: { logProbs: number[] }[][]): Outcomes {
  const outcomes: Outcomes = { p: [], correct: [] };
  for (const [index, { target }] of items.entries()) {
    const options = draws[0][index].logProbs.map((_, option) =>
      mean(draws.map((scores) => Math.exp(scores[index].logProbs[option]))),
    );
    const top = Math.max(...options);
    outcomes.p.push(options[target]);
    outcomes.correct.push(options[target] === top ? 1 / options.filter((p) => p === top).length : 0);
  }
  return outcomes;
}

export function summarise({ p, correct }: Outcomes, base: Outcomes): Summary {
  const acc = mean(correct);
  return { acc, apc: mean(p), var: variance(subtract(p, base.p)), accVariance: acc * (1 - acc) };
}
