import { mean, subtract, variance } from "../base/numbers.js";
import type { Outcomes } from "../readouts/choice.js";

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

export function summarise({ p, correct }: Outcomes, base: Outcomes): Summary {
  const acc = mean(correct);
  return { acc, apc: mean(p), var: variance(subtract(p, base.p)), accVariance: acc * (1 - acc) };
}
