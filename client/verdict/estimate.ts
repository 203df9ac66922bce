import { mean } from "../base/numbers.js";
import { unique } from "../base/records.js";
import type { Estimate, Sample } from "../evidence/criteria.js";
import { differenceOf } from "../evidence/criteria.js";
import type { Part } from "../evidence/evidence.js";
import { groupsOfItems } from "../evidence/evidence.js";
import { tailAt } from "../evidence/looks.js";
import type { Outcomes } from "../evidence/outcomes.js";
import { scoresOf } from "../evidence/outcomes.js";
import type { Figure, Interval, Resampler } from "../evidence/resampler.js";
import { rulesOf } from "../readouts/parts.js";
/** An estimate, with what it would be if the missing scores were all at their worst, or all at their best. */
export interface Bracketed extends Figure {
  worst: Estimate;
  best: Estimate;
}

/** Computes a statistic of a row's outcomes. Its interval covers whatever the missing scores might have been. */
export function estimate(
  part: Part,
  resampler: Resampler | undefined,
  measure: (sample: Sample) => Estimate | undefined,
): Bracketed | undefined {
  const { hasUnseen = false } = rulesOf(part);
  let hasMissing = false;
  /** `helps` is the missing scores' value in a list where high scores help a pass. Without it they take the mean. */
  const sampleOf = (size: number, helps?: number): Sample => {
    const read = (outcomes: Outcomes, missing?: number, unseen?: number): number[] => {
      hasMissing ||= hasUnseen || outcomes.p.includes(null);
      const scores = scoresOf(outcomes, missing).slice(0, size);
      return hasUnseen ? [...scores, unseen ?? mean(scores)] : scores;
    };
    const tail = tailAt(size, part.looks);
    const own = helps === undefined ? undefined : resampler;
    return {
      tail,
      size,
      resampler: own,
      resamples: own?.of(part.task, groupsOfItems(part.items.slice(0, size)), tail),
      helping: (outcomes) => read(outcomes, helps, helps),
      hindering(outcomes, isDivisor) {
        const missing = helps === undefined ? helps : 1 - helps;
        return read(outcomes, missing, isDivisor ? undefined : missing);
      },
      sharedBy: (...lists) => sampleOf(Math.min(size, ...lists.map(({ p }) => p.length)), helps),
    };
  };
  const assuming = (helps?: number): Estimate | undefined => measure(sampleOf(part.items.length, helps));
  const likely = assuming();
  if (!likely) return undefined;
  const worst = assuming(0) as Estimate;
  const best = hasMissing ? (assuming(1) as Estimate) : worst;
  const ends = unique([worst, best]).flatMap((one) => intervalOf(one) ?? []);
  return {
    value: likely.value,
    interval: ends.length > 0 ? [Math.min(...ends), Math.max(...ends)] : null,
    worst,
    best,
  };
}

function intervalOf({ interval, draws, resamples }: Estimate): Interval | null | undefined {
  return interval === undefined ? draws && resamples?.intervalOf(draws) : interval;
}

export function figureOf(part: Part, resampler: Resampler, measure: (sample: Sample) => Estimate): Figure {
  const { value, interval } = estimate(part, resampler, measure) as Bracketed;
  return { value, interval };
}

/** The first list's mean score less the second's, on the items that both have. */
export function meanDifference(part: Part, resampler: Resampler, first: Outcomes, second: Outcomes): Figure {
  return figureOf(part, resampler, (sample) => differenceOf(first, second, sample));
}
