import { centred, difference, dot, meanVector, norm, scaled, type Vector } from "../../base/algebra.js";
import { FaithSteerError } from "../../base/errors.js";
import { mean } from "../../base/numbers.js";
import { logisticWeights } from "./logistic-regression.js";
import { principalComponent } from "./principal-component.js";

/** The residuals at the label token of each pair's matching answer (`h+`) and non-matching answer (`h-`). */
export interface Activations {
  positive: Float32Array[];
  negative: Float32Array[];
}

/** Gives a direction that points towards the behaviour. Its length is set afterwards. */
export type Method = (activations: Activations) => ArrayLike<number>;

// Below float32's rounding of the activations themselves.
const NEGLIGIBLE_SHARE = 1e-7;

export function caa({ positive, negative }: Activations): Float64Array {
  return difference(meanVector(positive), meanVector(negative));
}

export const METHODS: Record<string, Method> = {
  caa: (pairs) => nonZero(caa(pairs), pairs),
  pca: (pairs) => component(centred(differences(pairs)), pairs, "the differences h+ − h-"),
  "pca-uncentred": (pairs) => component(differences(pairs), pairs, "the differences h+ − h-"),
  toppc: (pairs) => component(centred([...pairs.positive, ...pairs.negative]), pairs, "the activations"),
  iti(pairs) {
    nonZero(caa(pairs), pairs);
    return logisticWeights(pairs.positive, pairs.negative);
  },
};

export const PAPER_METHODS = ["caa", "pca", "toppc", "iti"];

/** Methods that take their sign from CAA's, which says little where they are at right angles to it. */
export const COMPONENT_METHODS = ["pca", "pca-uncentred", "toppc"];

export function meanResidualNorm({ positive, negative }: Activations): number {
  return mean([...positive, ...negative].map(norm));
}

function differences({ positive, negative }: Activations): Float64Array[] {
  return positive.map((row, index) => difference(row, negative[index]));
}

function component(rows: Float64Array[], pairs: Activations, what: string): Float64Array {
  if (isNegligible(rows, pairs)) throw new FaithSteerError(`${what} have no variance, so they have no component`);
  const direction = principalComponent(rows);
  return scaled(direction, dot(direction, caa(pairs)) < 0 ? -1 : 1);
}

function nonZero(meanDifference: Float64Array, pairs: Activations): Float64Array {
  if (!isNegligible([meanDifference], pairs)) return meanDifference;
  throw new FaithSteerError("there is no variance between h+ and h-: their means are the same");
}

function isNegligible(rows: Vector[], pairs: Activations): boolean {
  const floor = NEGLIGIBLE_SHARE * norm(pairs.positive[0]);
  return rows.every((row) => norm(row) <= floor);
}
