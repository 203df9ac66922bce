// Which of calibration's strengths get more items.

import { mean, subtract, variance } from "../base/numbers.js";

/** The look that a strength has reached, and its items' scores there. */
export interface Standing {
  look: number;
  scores: number[];
}

// In standard errors. Dropping a strength by mistake costs only some effect, and never the intervals' coverage.
const CLEAR_GAP = 1.5;

/** `harmOf` gives the share of items by which a strength is past the harm allowed. The race ends when none is due. */
export function dueAnotherLook<One extends Standing>(
  all: One[],
  leader: One,
  looks: number,
  harmOf: (one: One) => number,
): One[] {
  // While it has items to come, a strength that is no more than one item past the harm allowed may yet recover.
  const isWrecked = (one: One): boolean => harmOf(one) * one.scores.length > (one.look < looks - 1 ? 1 : 0);
  const racing = all.filter((one) => one === leader || !(isWrecked(one) || isClearlyBelow(one, leader)));
  const look = Math.min(...racing.map((one) => one.look));
  const behind = racing.filter((one) => one.look === look && look < looks - 1);
  // Even a lone leader gets a second look, so that α* never rests on the first few items.
  if (look === 0) return behind;
  if (racing.length === 1) return [];
  // A harmful strength seldom recovers, so the others wait to see whether they still have it as a rival.
  const harmful = behind.filter((one) => harmOf(one) > 0);
  return harmful.length > 0 ? harmful : behind;
}

/** Compares them on the items that both have. */
function isClearlyBelow({ scores }: Standing, leader: Standing): boolean {
  const size = Math.min(scores.length, leader.scores.length);
  const gaps = subtract(leader.scores.slice(0, size), scores.slice(0, size));
  return mean(gaps) > CLEAR_GAP * Math.sqrt(variance(gaps) / (size - 1));
}
