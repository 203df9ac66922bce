import { mean, sum } from "../numbers.js";
import type { Interval } from "./resampler.js";

const Z_95 = 1.959964;

/**
 * Tango's 95% score interval for a paired change in accuracy, which stays wide when nothing flipped. The change
 * is the weighted mean over groups of their items' changes. Unequal weights count as Kish's effective number of items.
 */
export function pairedScoreInterval(groups: { weight: number; changes: number[] }[]): Interval {
  const size = 1 / sum(groups.map(({ weight, changes }) => weight ** 2 / changes.length));
  const share = (sign: number): number =>
    sum(groups.map(({ weight, changes }) => weight * mean(changes.map((change) => Math.max(0, sign * change)))));
  const [gained, lost] = [share(1), share(-1)];

  const isRejected = (change: number): boolean => {
    // The most likely share of lost items, if the true change were `change`.
    const b = -gained - lost + (2 - gained + lost) * change;
    const likelyLost = (Math.sqrt(Math.max(0, b ** 2 + 8 * lost * change * (1 - change))) - b) / 4;
    return size * (gained - lost - change) ** 2 > Z_95 ** 2 * (2 * likelyLost + change * (1 - change));
  };
  const edge = (outermost: number): number => {
    let [inside, outside] = [gained - lost, outermost];
    for (let step = 0; step < 50; step++) {
      const middle = (inside + outside) / 2;
      if (isRejected(middle)) outside = middle;
      else inside = middle;
    }
    return inside;
  };
  return [edge(-1), edge(1)];
}
