import { uniformInt } from "pure-rand/distribution/uniformInt";
import { quantile } from "../numbers.js";
import { seededGenerator } from "../seeded.js";

export type Interval = [number, number];

export const RESAMPLES = 10_000;

/** Seeded resamples of items with replacement. Every list of one item set gets the same ones, so they stay paired. */
export class Resampler {
  private readonly counts = new Map<string, Uint8Array>();

  constructor(private readonly seed: number) {}

  /** The mean of `values` in each resample of the item set `set`. */
  means(set: string, values: number[]): Float64Array {
    const counts = this.countsFor(set, values.length);
    const means = new Float64Array(RESAMPLES);
    for (const [item, value] of values.entries()) {
      if (value === 0) continue;
      const share = value / values.length;
      const offset = item * RESAMPLES;
      for (let i = 0; i < RESAMPLES; i++) means[i] += share * counts[offset + i];
    }
    return means;
  }

  /** How often each item is in each resample. */
  private countsFor(set: string, size: number): Uint8Array {
    const key = `${size} ${set}`;
    const known = this.counts.get(key);
    if (known) return known;
    const counts = new Uint8Array(size * RESAMPLES);
    const generator = seededGenerator("resample", this.seed, key);
    for (let i = 0; i < RESAMPLES; i++) {
      for (let draw = 0; draw < size; draw++) counts[uniformInt(generator, 0, size - 1) * RESAMPLES + i]++;
    }
    this.counts.set(key, counts);
    return counts;
  }
}

/** The middle 95% of the resampled values. */
export function percentileInterval(values: Float64Array): Interval {
  const sorted = values.toSorted();
  return [quantile(sorted, 0.025), quantile(sorted, 0.975)];
}

export function includes([low, high]: Interval, value: number): boolean {
  return low <= value && value <= high;
}
