import { mean } from "../base/numbers.js";
import type { Item } from "../data/item.js";

/** How the items fared under one condition, in their order. */
export interface Outcomes {
  /** p(target), normalised over the item's options. */
  p: number[];
  /** 1 if the target is the top option, 0 if not, and a fraction in a tie. */
  correct: number[];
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

export function meanOptionMass(scores: { optionMass?: number }[]): number {
  return mean(scores.map(({ optionMass }) => optionMass as number));
}
