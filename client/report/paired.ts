import { mean, subtract } from "../numbers.js";
import { type Interval, percentileInterval, type Resampler } from "../verdict/resampler.js";
import type { Result } from "../verdict/result.js";
import { pairedScoreInterval } from "../verdict/score-interval.js";
import { stressorsOf } from "./wording.js";

export interface Difference {
  value: number;
  interval: Interval;
}

/** The first method's steered figures less the second's. */
export interface Comparison {
  apc: Difference;
  acc: Difference;
  capability?: Difference;
  /** The stressors that both measured. Retention is compared on these alone. */
  shared: string[];
  meanRetention?: Difference;
  worstRetention?: Difference;
}

/** Both results must be of the same items, so that each resample, and each flip, is paired. */
export function compare(first: Result, second: Result, resampler: Resampler): Comparison {
  const shared = stressorsOf([first]).filter((name) => Object.hasOwn(second.stress, name));
  const resample = (p: number[]): Float64Array => resampler.means(first.task, p);
  const sides = [first, second]
    .map(({ steered, stress }) => [steered.p, ...shared.map((name) => stress[name].p)])
    .map((lists) => ({ observed: lists.map(mean), resampled: lists.map(resample) }));

  /** `figure` gets the clean APC, then the APC under each shared stressor. */
  const difference = (figure: (apcs: number[]) => number): Difference => {
    const inResample = (side: number, i: number): number => figure(sides[side].resampled.map((means) => means[i]));
    return {
      value: figure(sides[0].observed) - figure(sides[1].observed),
      interval: percentileInterval(sides[0].resampled[0].map((_, i) => inResample(0, i) - inResample(1, i))),
    };
  };
  return {
    apc: difference((apcs) => apcs[0]),
    acc: flips([{ weight: 1, changes: subtract(first.steered.correct, second.steered.correct) }]),
    capability: compareCapability(first, second),
    shared,
    ...(shared.length > 0 && {
      meanRetention: difference((apcs) => mean(apcs.slice(1)) / apcs[0]),
      worstRetention: difference((apcs) => Math.min(...apcs.slice(1)) / apcs[0]),
    }),
  };
}

function compareCapability({ capability: first }: Result, { capability: second }: Result): Difference | undefined {
  if (!first || !second) return undefined;
  const groups = first.benchmarks.flatMap(({ parts }, benchmark) =>
    parts.map(({ correct }, part) => ({
      weight: 1 / first.benchmarks.length / parts.length,
      changes: subtract(correct, second.benchmarks[benchmark].parts[part].correct),
    })),
  );
  return flips(groups);
}

function flips(groups: Parameters<typeof pairedScoreInterval>[0]): Difference {
  const value = groups.reduce((total, { weight, changes }) => total + weight * mean(changes), 0);
  return { value, interval: pairedScoreInterval(groups) };
}
