// A borderline gate draws more items. Each size at which it may be decided is a look, and the looks share the error.

export const TAIL = 0.025;
/** The stressors and the controls stop at this size, since each costs as much as the clean questions do. */
export const MOST_STRESSED = 80;

/** The sizes of the looks: `first`, doubled until `last`. */
export function doubling(first: number, last: number): number[] {
  return first >= last ? [last] : [first, ...doubling(2 * first, last)];
}

/**
 * The chance that an interval on `size` items may miss on each side. The last look gets half of the 2.5%, since it
 * decides the close cases, and the others share the rest. So the intervals cover at whichever look ends the run.
 */
export function tailAt(size: number, looks: number[] = []): number {
  if (looks.length <= 1) return TAIL;
  return size >= looks[looks.length - 1] ? TAIL / 2 : TAIL / 2 / (looks.length - 1);
}

/** The point beyond which a normal distribution has that share. This is Abramowitz and Stegun's 26.2.23, good to 0.0005. */
export function normalBeyond(tail: number): number {
  if (tail === TAIL) return 1.959964;
  const t = Math.sqrt(-2 * Math.log(tail));
  return t - (2.515517 + 0.802853 * t + 0.010328 * t ** 2) / (1 + 1.432788 * t + 0.189269 * t ** 2 + 0.001308 * t ** 3);
}
