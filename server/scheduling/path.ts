import type { Shift, StepLimits } from "../engine/step.js";

export interface KeyedShift extends Shift {
  /** Equal keys mean that all of the above are equal. */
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
  /** Whether it is decoded without the device's rounding to bf16. */
  exact?: boolean;
}

/** How many leading positions of `wanted` can be taken from the cache cells of `held`. */
export function sharedLength(held: Path, wanted: Path): number {
  if (held.depth < wanted.depth || held.exact !== wanted.exact) return 0;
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

/** Whether a sequence of this length can be forked only at its end. What has left the window is overwritten. */
export function forksOnlyAtEnd({ window }: StepLimits, length: number): boolean {
  return window > 0 && length >= window;
}

/** What several paths of one prompt can fork from, up to position `most`, if that saves anything. */
export function trunkOf(paths: Path[], most: number, limits: StepLimits): Path | undefined {
  const forks = paths.map(({ shifts, length }) => Math.min(shifts[0]?.from ?? most, most, length - 1)).filter(Boolean);
  if (forks.length < 2) return undefined;
  const { tokens, exact } = paths[0];
  const length = forksOnlyAtEnd(limits, tokens.length) ? Math.min(...forks) : Math.max(...forks);
  return { tokens, length, shifts: [], depth: deepest(paths), exact };
}

export function deepest(paths: Path[]): number {
  return Math.max(...paths.map(({ depth }) => depth));
}
