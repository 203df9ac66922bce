import { subtract } from "../base/numbers.js";
import type { Estimate, Sample } from "./criteria.js";
import { meanOf } from "./criteria.js";
import type { Part } from "./evidence.js";
import { groupsOfItems } from "./evidence.js";
import type { Outcomes } from "./outcomes.js";
import { scoresOf } from "./outcomes.js";
import type { Figure, Resampler } from "./resampler.js";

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
  const resamples = resampler?.of(part.task, groupsOfItems(part.items));
  let hasMissing = false;
  const assuming = (helps?: number): Estimate | undefined => {
    const read = (outcomes: Outcomes, missing?: number): number[] => {
      hasMissing ||= outcomes.p.includes(null);
      return scoresOf(outcomes, missing);
    };
    const hinders = helps === undefined ? helps : 1 - helps;
    return measure({
      resampler,
      resamples,
      helping: (own) => read(own, helps),
      hindering: (own) => read(own, hinders),
    });
  };
  const likely = assuming();
  if (!likely) return undefined;
  const [worst, best] = hasMissing ? [assuming(0) as Estimate, assuming(1) as Estimate] : [likely, likely];
  const ends = [worst, best].flatMap(({ interval }) => interval ?? []);
  return { value: likely.value, interval: likely.interval && [Math.min(...ends), Math.max(...ends)], worst, best };
}

export function figureOf(part: Part, resampler: Resampler, measure: (sample: Sample) => Estimate): Figure {
  const { value, interval } = estimate(part, resampler, measure) as Bracketed;
  return { value, interval };
}

/** The first list's mean score less the second's, on the same items. */
export function meanDifference(part: Part, resampler: Resampler, first: Outcomes, second: Outcomes): Figure {
  return figureOf(part, resampler, (sample) =>
    meanOf(subtract(sample.helping(first), sample.hindering(second)), sample),
  );
}
