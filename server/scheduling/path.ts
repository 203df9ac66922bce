import type { Shift } from "../engine/step.js";

export interface KeyedShift extends Shift {
  /** Equal keys mean equal vector, layer, α and first position. */
  key: string;
}

/** A token sequence under some steering: all that decides what the cache holds for it. */
export interface Path {
  tokens: number[];
  length: number;
  /** Sorted by `from`. */
  shifts: KeyedShift[];
  /** How many blocks are computed. The cache above them is garbage. */
  depth: number;
  /** How long the path may grow, if it does. */
  longest?: number;
}

/** How many leading positions of `wanted` can be taken from the cache cells of `held`. */
export function sharedLength(held: Path, wanted: Path): number {
  if (held.depth < wanted.depth) return 0;
  let same = 0;
  while (same < held.shifts.length && held.shifts[same].key === wanted.shifts[same]?.key) same++;
  const limit = Math.min(
    held.length,
    wanted.length,
    held.shifts[same]?.from ?? Infinity,
    wanted.shifts[same]?.from ?? Infinity,
  );
  if (held.tokens === wanted.tokens) return limit;
  let length = 0;
  while (length < limit && held.tokens[length] === wanted.tokens[length]) length++;
  return length;
}
