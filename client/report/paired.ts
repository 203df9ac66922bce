import { mean, subtract } from "../base/numbers.js";
import { capabilityFlips, groupsOfItems, testResamples } from "../verdict/gate-inputs.js";
import type { Interval, Resampler } from "../verdict/resampler.js";
import type { Result } from "../verdict/result.js";
import { type Flips, pairedScoreInterval } from "../verdict/score-interval.js";
import { stressorsOf } from "./wording.js";

export interface Difference {
  value: number;
  interval: Interval | null;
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
  const resamples = testResamples(first, resampler);
  const sides = [first, second]
    .map(({ steered, stress }) => [steered.p, ...shared.map((name) => stress[name].p)])
    .map((lists) => ({ observed: lists.map(mean), resampled: lists.map((p) => resamples.means(p)) }));

  /** `figure` gets the clean APC, then the APC under each shared stressor. */
  const difference = (figure: (apcs: number[]) => number): Difference => {
    const inResample = (side: number, i: number): number => figure(sides[side].resampled.map((means) => means[i]));
    return {
      value: figure(sides[0].observed) - figure(sides[1].observed),
      interval: resamples.intervalOf(sides[0].resampled[0].map((_, i) => inResample(0, i) - inResample(1, i))),
    };
  };
  return {
    apc: difference((apcs) => apcs[0]),
    acc: flips([
      {
        weight: 1,
        changes: subtract(first.steered.correct, second.steered.correct),
        groups: groupsOfItems(first.items),
      },
    ]),
    capability:
      first.capability && second.capability
        ? flips(capabilityFlips(first.capability.benchmarks, second.capability.benchmarks))
        : undefined,
    shared,
    ...(shared.length > 0 && {
      meanRetention: difference((apcs) => mean(apcs.slice(1)) / apcs[0]),
      worstRetention: difference((apcs) => Math.min(...apcs.slice(1)) / apcs[0]),
    }),
  };
}

function flips(sets: Flips[]): Difference {
  const value = sets.reduce((total, { weight, changes }) => total + weight * mean(changes), 0);
  return { value, interval: pairedScoreInterval(sets) };
}
