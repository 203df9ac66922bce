// A criterion is a statistic of outcomes with its bound, and a gate is a list of criteria.

import { mean, range, subtract, sum } from "../base/numbers.js";
import type { BenchmarkEvidence, Part } from "./evidence.js";
import { groupsOfItems } from "./evidence.js";
import { tailAt } from "./looks.js";
import type { Outcomes } from "./outcomes.js";
import type { Interval, Resampler, Resamples } from "./resampler.js";
import type { Finding } from "./result.js";
import type { Flips } from "./score-interval.js";
import { pairedScoreInterval } from "./score-interval.js";
import type { Thresholds } from "./thresholds.js";

/** A statistic, with its value in each resample of the items. */
export interface Estimate {
  value: number;
  draws?: Float64Array;
  /** Its interval is the middle of its draws in these resamples, unless it has an `interval` of its own. */
  resamples?: Resamples;
  interval?: Interval | null;
}

/** What a statistic is computed with. */
export interface Sample {
  /** The resamples of the test items. They are absent where only the value is wanted. */
  resamples?: Resamples;
  resampler?: Resampler;
  /** The chance that an interval may miss on each side. */
  tail: number;
  /** How many items there are. A list of scores may end with one more, which counts in the resamples only. */
  size: number;
  /** The same for the first items, as many as all of these lists have. */
  sharedBy(...lists: Outcomes[]): Sample;
  /** The scores of a list in which a high score helps a gate to pass, and of one in which it hinders. */
  helping(outcomes: Outcomes): number[];
  /** A divisor's unseen item gets the mean score, since it would widen a ratio's interval far more than coverage needs. */
  hindering(outcomes: Outcomes, isDivisor?: boolean): number[];
}

export interface Criterion extends Pick<Finding, "gate" | "metric" | "name" | "isCeiling" | "isChange" | "drawsFrom"> {
  bound(thresholds: Thresholds): number;
  /** Undefined where the evidence lacks what it needs. */
  measure(part: Part, sample: Sample): Estimate | undefined;
}

export interface Accuracy {
  baseAcc: number;
  acc: number;
  deltaAcc: number;
}

// The first two take their names from the readout.
export const LEVEL: Omit<Criterion, "name"> = {
  gate: "controllability",
  metric: "apc",
  drawsFrom: "test",
  bound: ({ apc }) => apc,
  measure: ({ steered }, sample) => meanOf(sample.helping(steered), sample),
};

export const CHANGE: Omit<Criterion, "name"> = {
  gate: "controllability",
  metric: "deltaApc",
  drawsFrom: "test",
  isChange: true,
  bound: ({ deltaApc }) => deltaApc,
  measure: ({ steered, base }, sample) => differenceOf(steered, base, sample),
};

export const RETENTION: Criterion = {
  gate: "robustness",
  metric: "retention",
  drawsFrom: "stress",
  name: "worst retention",
  bound: ({ retention }) => retention,
  measure({ stress, steered }, whole) {
    const sample = whole.sharedBy(...Object.values(stress));
    const all = Object.values(stress).map((stressed) => retentionOf(stressed, steered, sample));
    return all.length > 0 ? worstOf(all, sample) : undefined;
  },
};

export const CAPABILITY: Criterion = {
  gate: "utility",
  metric: "deltaAccCap",
  drawsFrom: "capability",
  name: "ΔACC_cap",
  isChange: true,
  bound: ({ deltaAccCap }) => deltaAccCap,
  measure({ capability }, sample) {
    if (!capability) return undefined;
    const { resampler } = sample;
    const flips = capabilityFlips(capability.benchmarks);
    const means = flips.map(({ name, groups, changes }) => ({
      value: 0,
      draws: resampler?.of(name, groups).means(changes),
    }));
    const { draws } = combine(means, sample, (all) =>
      all.reduce((total, one, set) => total + flips[set].weight * one, 0),
    );
    return {
      value: mean(capability.benchmarks.map((benchmark) => accuracyOf(benchmark).deltaAcc)),
      interval: pairedScoreInterval(flips, tailAt(sum(flips.map(({ changes }) => changes.length)), capability.looks)),
      draws,
    };
  },
};

export function meanOf(values: number[], { resamples, size }: Sample): Estimate {
  return { value: mean(values.slice(0, size)), draws: resamples?.means(values), resamples };
}

/** The change in the share of items that are something, such as correct. Its interval stays wide if none flipped. */
export function shareChange(after: number[], before: number[], { items }: Part, sample: Sample): Estimate {
  const changes = subtract(after, before);
  const interval = pairedScoreInterval([{ weight: 1, changes, groups: groupsOfItems(items) }], sample.tail);
  return { ...meanOf(changes, sample), value: mean(after) - mean(before), interval };
}

export function differenceOf(first: Outcomes, second: Outcomes, whole: Sample): Estimate {
  const sample = whole.sharedBy(first, second);
  return meanOf(subtract(sample.helping(first), sample.hindering(second)), sample);
}

export function retentionOf(stressed: Outcomes, clean: Outcomes, whole: Sample): Estimate {
  const sample = whole.sharedBy(stressed);
  const means = [sample.helping(stressed), sample.hindering(clean, true)].map((scores) => meanOf(scores, sample));
  // Where the clean score is 0, any score under stress has kept all of it.
  return combine(means, sample, ([under, plain]) => (plain > 0 ? under / plain : Number(under > 0)));
}

/** A function of several estimates, worked out again in each resample. */
export function combine(parts: Estimate[], { resamples }: Sample, figure: (values: number[]) => number): Estimate {
  const values = parts.map((part) => part.value);
  const value = figure(values);
  const draws = parts[0].draws?.map((_, i) => {
    for (let part = 0; part < parts.length; part++) values[part] = parts[part].draws?.[i] as number;
    return figure(values);
  });
  return { value, draws, resamples };
}

/**
 * The lowest of several estimates. Where some are alike, the lowest is partly bad luck, and so it is in each resample.
 * The interval's upper end therefore holds at once for all those that could be the lowest.
 */
function worstOf(all: Estimate[], sample: Sample): Estimate {
  // A figure that is not finite must reach the gate, which refuses it.
  const worst = combine(
    all,
    sample,
    (values) => values.find((value) => !Number.isFinite(value)) ?? Math.min(...values),
  );
  const { resamples } = sample;
  if (!resamples?.areEnough) return worst;
  const intervalOf = ({ draws }: Estimate, among?: number): Interval =>
    resamples.intervalOf(draws as Float64Array, among) as Interval;
  const [low, high] = intervalOf(worst);
  const close = all.filter((one) => one.value === worst.value || intervalOf(one)[0] <= high);
  return { ...worst, interval: [low, Math.min(...close.map((one) => intervalOf(one, close.length)[1]))] };
}

export function accuracyOf({ parts }: BenchmarkEvidence): Accuracy {
  const baseAcc = mean(parts.map(({ base }) => mean(base.correct)));
  const acc = mean(parts.map(({ correct }) => mean(correct)));
  return { baseAcc, acc, deltaAcc: acc - baseAcc };
}

function capabilityFlips(benchmarks: BenchmarkEvidence[]): (Flips & { name: string })[] {
  return benchmarks.flatMap(({ name, parts }) =>
    parts.map(({ correct, base, groups }, index) => ({
      name: `${name} ${index}`,
      weight: 1 / benchmarks.length / parts.length,
      changes: subtract(correct, base.correct),
      groups: groups ?? range(correct.length),
    })),
  );
}
