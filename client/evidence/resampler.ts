import { uniformInt } from "pure-rand/distribution/uniformInt";
import type { RandomGenerator } from "pure-rand/types/RandomGenerator";
import { mean, quantile, range } from "../base/numbers.js";
import { getOrAdd } from "../base/records.js";
import { seededGenerator } from "../base/seeded.js";
import { TAIL } from "./looks.js";

export type Interval = [number, number];

/** A figure with its 95% interval, which is null if there are too few items. */
export interface Figure {
  value: number;
  interval: Interval | null;
}

export const RESAMPLES = 10_000;
/** With fewer independent items than this there is no interval. */
export const FEWEST_ITEMS = 10;

/** How much an unseen item counts in each resample: the quantiles of an exponential, as in the Bayesian bootstrap. */
const UNSEEN_WEIGHTS = Float64Array.from(range(RESAMPLES), (i) => -Math.log((i + 0.5) / RESAMPLES));

/** The looks, the verdict and the tables each have a resampler, and drawing is slow, so they share what is still in memory. */
const recent = new Map<string, WeakRef<Uint8Array>>();

/** Seeded resamples of items with replacement. Every list of one item set gets the same ones, so they stay paired. */
export class Resampler {
  private readonly counts = new Map<string, Uint8Array>();

  constructor(private readonly seed: number) {}

  /** `groups` has an entry for each item. Items with equal entries are drawn together. */
  of(set: string, groups: number[], tail: number = TAIL): Resamples {
    const units = new Map([...new Set(groups)].map((group, unit) => [group, unit]));
    const unitOfItem = groups.map((group) => units.get(group) as number);
    return new Resamples(unitOfItem, units.size, this.countsFor(set, units.size), tail);
  }

  /** How often each unit is in each resample. */
  private countsFor(set: string, size: number): Uint8Array {
    const key = `${size} ${set}`;
    return getOrAdd(this.counts, key, () => {
      const counts =
        recent.get(`${this.seed} ${key}`)?.deref() ?? drawCounts(size, seededGenerator("resample", this.seed, key));
      recent.set(`${this.seed} ${key}`, new WeakRef(counts));
      return counts;
    });
  }
}

function drawCounts(size: number, generator: RandomGenerator): Uint8Array {
  const counts = new Uint8Array(size * RESAMPLES);
  for (let i = 0; i < RESAMPLES; i++) {
    for (let draw = 0; draw < size; draw++) counts[uniformInt(generator, 0, size - 1) * RESAMPLES + i]++;
  }
  return counts;
}

/** The resamples of one item set. */
export class Resamples {
  readonly areEnough: boolean;
  private readonly sizes: Float64Array;

  constructor(
    private readonly unitOfItem: number[],
    /** How many independent items, or groups of them, there are. */
    readonly units: number,
    private readonly counts: Uint8Array,
    /** The share of the resamples that an interval leaves out on each side. */
    private readonly tail: number,
  ) {
    this.areEnough = units >= FEWEST_ITEMS;
    this.sizes =
      units === unitOfItem.length ? new Float64Array(RESAMPLES).fill(units) : this.sums(unitOfItem.map(() => 1));
  }

  /** The mean of `values` in each resample. A value beyond the items' stands for one that was not seen. */
  means(values: number[]): Float64Array {
    const { length } = this.unitOfItem;
    const seen = values.slice(0, length);
    // Zeros cost nothing to add up, and most scores are often the same, so the sums are of differences from the median.
    const usual = Float64Array.from(seen).sort()[length >> 1];
    const [unseen, weight] = values.length > length ? [values[length] - usual, 1] : [0, 0];
    const means = this.sums(seen.map((value) => value - usual));
    for (let i = 0; i < RESAMPLES; i++)
      means[i] = usual + (means[i] + UNSEEN_WEIGHTS[i] * unseen) / (this.sizes[i] + UNSEEN_WEIGHTS[i] * weight);
    return means;
  }

  /** The middle of a figure's values in the resamples. It is wider for one `among` several that must all be covered. */
  intervalOf(figures: Float64Array, among: number = 1): Interval | null {
    if (!this.areEnough) return null;
    const sorted = figures.toSorted();
    return [quantile(sorted, this.tail / among), quantile(sorted, 1 - this.tail / among)];
  }

  meanInterval(values: number[]): Interval | null {
    return this.intervalOf(this.means(values));
  }

  /** Studentised, because a variance is so skewed that its plain percentiles cover only 90% at 50 items. */
  varianceInterval(values: number[]): Interval | null {
    const centre = mean(values);
    const powers = [1, 2, 3, 4].map((power) => values.map((value) => (value - centre) ** power));
    const spread = ([m1, m2, m3, m4]: number[]): { variance: number; error: number } => {
      const variance = m2 - m1 ** 2;
      const fourth = m4 - 4 * m1 * m3 + 6 * m1 ** 2 * m2 - 3 * m1 ** 4;
      return { variance, error: Math.sqrt(Math.max(1e-30, fourth - variance ** 2)) };
    };
    const { variance, error } = spread(powers.map(mean));
    const moments = powers.map((power) => this.means(power));
    const pivots = this.intervalOf(
      moments[0].map((_, i) => {
        const resampled = spread(moments.map((moment) => moment[i]));
        return (resampled.variance - variance) / resampled.error;
      }),
    );
    // A change in a probability has a variance of 1 at most.
    return pivots && [Math.max(0, variance - pivots[1] * error), Math.min(1, variance - pivots[0] * error)];
  }

  private sums(values: number[]): Float64Array {
    const { counts } = this;
    const sums = new Float64Array(RESAMPLES);
    for (const [item, value] of values.entries()) {
      if (value === 0) continue;
      const offset = this.unitOfItem[item] * RESAMPLES;
      for (let i = 0; i < RESAMPLES; i++) sums[i] += value * counts[offset + i];
    }
    return sums;
  }
}

export function includes([low, high]: Interval, value: number): boolean {
  return low <= value && value <= high;
}

/** False where there is no interval. */
export function isAboveZero(interval: Interval | null): boolean {
  return interval !== null && interval[0] > 0;
}

export function excludesZero(interval: Interval | null): boolean {
  return interval !== null && !includes(interval, 0);
}
