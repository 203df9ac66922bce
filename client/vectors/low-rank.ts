// A low-rank edit makes h into h + α·(shift + up·f(down·h + bias)) at each of its blocks.

import { concatenated } from "../base/algebra.js";
import type { Directions } from "./layers.js";
import { layersOf } from "./layers.js";
import type { Action } from "./operations.js";

export interface LowRank {
  rank: number;
  /** f is a ReLU. Otherwise it changes nothing. */
  relu?: boolean;
}

/** `down` and `up` both have `rank` rows of the model's width, so `up` is the formula's matrix transposed. */
export type Block = Record<"shift" | "up" | "down" | "bias", Float32Array>;

/** One block's part of a vector's `values`. What is added to the residual comes first. */
export function packBlock({ shift, up, down, bias }: Block): Float32Array {
  return concatenated([shift, up, down, bias]);
}

export function unpackBlock(values: Float32Array, lowRank: LowRank): Block {
  const width = widthOfBlock(values.length, lowRank);
  const [up, down, bias] = [1, 1 + lowRank.rank, 1 + 2 * lowRank.rank].map((rows) => rows * width);
  return {
    shift: values.subarray(0, up),
    up: values.subarray(up, down),
    down: values.subarray(down, bias),
    bias: values.subarray(bias),
  };
}

/** The model's width, from the length of one block's values. A plain vector has rank 0. */
export function widthOfBlock(length: number, { rank }: LowRank = { rank: 0 }): number {
  return (length - rank) / (2 * rank + 1);
}

/** Multiplies each coordinate of what is added to the residual by a factor, and leaves what is read from it alone. */
export function withOutputScaled(
  vector: Directions & Pick<Action, "lowRank">,
  factorAt: (coordinate: number) => number,
): Float32Array {
  const block = vector.values.length / layersOf(vector).length;
  const width = widthOfBlock(block, vector.lowRank);
  const output = width * (1 + (vector.lowRank?.rank ?? 0));
  return vector.values.map((value, index) =>
    index % block < output ? value * factorAt((index % block) % width) : value,
  );
}
