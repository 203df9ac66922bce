import { norm } from "../base/algebra.js";
import { range } from "../base/numbers.js";
import { type Direction, splitByLayer } from "./layers.js";
import { unpackBlock } from "./low-rank.js";
import type { SteeringVector } from "./steering-vector.js";

export interface ShownDirection extends Direction {
  /** What the direction is, in words. */
  meaning: string;
}

/**
 * The one direction that stands for a vector. Of several layers it takes the middle one. A low-rank edit adds something
 * different to each token, so its constant part stands for it or, where it has none, its longest component.
 */
export function shownDirection(vector: SteeringVector): ShownDirection {
  const { lowRank } = vector;
  const all = splitByLayer(vector).map(({ layer, values }): ShownDirection => {
    if (!lowRank) return { layer, values, meaning: "the vector" };
    const { shift, up } = unpackBlock(values, lowRank);
    if (norm(shift) > 0) return { layer, values: shift, meaning: "the constant part of the edit" };
    const rows = range(lowRank.rank).map((row) => up.subarray(row * shift.length, (row + 1) * shift.length));
    const longest = rows.reduce((a, b) => (norm(b) > norm(a) ? b : a));
    return { layer, values: longest, meaning: "the longest of the directions that the edit adds" };
  });
  const acting = all.filter(({ values }) => norm(values) > 0);
  return acting[Math.floor(acting.length / 2)] ?? all[0];
}
