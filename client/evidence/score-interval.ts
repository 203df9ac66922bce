import { mean, sum } from "../base/numbers.js";
import { normalBeyond, TAIL } from "./looks.js";
import { FEWEST_ITEMS, type Interval } from "./resampler.js";

/** One set of items, with each one's change in correctness. Items with equal `groups` are not independent. */
export interface Flips {
  weight: number;
  changes: number[];
  groups: number[];
}

/** How many independent items would tell as much. With no flips to judge by, a group counts as one item. */
function effectiveItems({ changes, groups }: Flips): number {
  const centre = mean(changes);
  const deviations = changes.some((change) => change !== centre)
    ? changes.map((change) => change - centre)
    : changes.map(() => 1);
  const totals = new Map<number, number>();
  for (const [item, group] of groups.entries()) totals.set(group, (totals.get(group) ?? 0) + deviations[item]);
  const squares = (values: number[]): number => sum(values.map((value) => value ** 2));
  return changes.length / Math.max(1, squares([...totals.values()]) / squares(deviations));
}

/**
 * Tango's score interval for a paired change in accuracy, which stays wide when nothing flipped. The change
 * is the weighted mean over sets of their items' changes. Unequal weights count as Kish's effective number of items.
 */
export function pairedScoreInterval(sets: Flips[], tail: number = TAIL): Interval | null {
  const z = normalBeyond(tail);
  if (sum(sets.map(({ groups }) => new Set(groups).size)) < FEWEST_ITEMS) return null;
  const size = 1 / sum(sets.map((set) => set.weight ** 2 / effectiveItems(set)));
  const share = (sign: number): number =>
    sum(sets.map(({ weight, changes }) => weight * mean(changes.map((change) => Math.max(0, sign * change)))));
  const [gained, lost] = [share(1), share(-1)];

  const isRejected = (change: number): boolean => {
    // The most likely share of lost items, if the true change were `change`.
    const b = -gained - lost + (2 - gained + lost) * change;
    const likelyLost = (Math.sqrt(Math.max(0, b ** 2 + 8 * lost * change * (1 - change))) - b) / 4;
    return size * (gained - lost - change) ** 2 > z ** 2 * (2 * likelyLost + change * (1 - change));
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
