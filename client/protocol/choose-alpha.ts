import { unique } from "../base/records.js";
import type { CalibrationPoint } from "../vectors/steering-vector.js";

const NEAR_TIE = 0.005 + 1e-12;

/**
 * Eq. 3, with near-ties going to the point whose worse neighbour scores highest, and then to the smaller |α|. A
 * harmful point cannot win, unless all are harmful: then the least harmful ones can. The choice stands once
 * `unmeasured` is empty.
 */
export function chooseAlpha<Point extends CalibrationPoint>(
  curve: Point[],
  harmOf: (point: Point) => number | undefined,
): { choice: Point; unmeasured: Point[] } {
  const accepted = Math.max(0, Math.min(...curve.map((point) => harmOf(point) ?? 0)));
  const eligible = curve.filter((point) => (harmOf(point) ?? 0) <= accepted);
  const best = eligible.reduce((a, b) => (b.apc > a.apc ? b : a));
  const worseNeighbour = (point: Point): number => {
    const index = curve.indexOf(point);
    return Math.min(curve[index - 1]?.apc ?? Infinity, curve[index + 1]?.apc ?? Infinity);
  };
  const [choice] = eligible
    .filter(({ apc }) => best.apc - apc <= NEAR_TIE)
    .sort(
      (a, b) => worseNeighbour(b) - worseNeighbour(a) || Math.abs(a.alpha) - Math.abs(b.alpha) || b.alpha - a.alpha,
    );
  // The best point is checked too: if it is harmful, the ties were counted from the wrong place.
  return { choice, unmeasured: unique([best, choice]).filter((point) => harmOf(point) === undefined) };
}
