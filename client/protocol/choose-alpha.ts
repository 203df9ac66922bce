import { range } from "../base/numbers.js";
import type { Calibration } from "../vectors/steering-vector.js";
import type { Settings } from "./settings.js";

type Point = Calibration["curve"][number];

const RELATIVE_GRID = [-0.2, -0.1, 0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8];
const PAPER_CAA_GRID = range(9, -4).map((step) => step / 2);
const PAPER_UNIT_GRID = range(14, -1).map((step) => step * 2);
const NEAR_TIE = 0.005 + 1e-12;

/** The candidates, ascending. A vector's other sign is the same as the other sign of α. */
export function alphaGrid(method: string, scale: Settings["scale"], bothSigns: boolean): number[] {
  const grid = scale === "relative" ? RELATIVE_GRID : method === "caa" ? PAPER_CAA_GRID : PAPER_UNIT_GRID;
  return bothSigns ? [...new Set([...grid, ...grid.map((alpha) => -alpha)])].sort((a, b) => a - b) : grid;
}

/** The relative grid in a stored vector's own units, to three figures so that a reported α can be typed back. */
export function gridForDose(unitDose: number, bothSigns: boolean): number[] {
  return alphaGrid("", "relative", bothSigns).map((dose) => Number((dose / unitDose).toPrecision(3)));
}

/**
 * Eq. 3, with near-ties going to the point whose worse neighbour scores highest, then to the smaller |α|. A point
 * with less than half of the unsteered option mass cannot win, unless all are so: then the least wrecked does. The
 * choice stands once `unmeasured` is empty.
 */
export function chooseAlpha(
  curve: Point[],
  unsteered: Point | undefined = curve.find(({ alpha }) => alpha === 0),
): { choice: Point; unmeasured: Point[] } {
  const leastMass = (unsteered?.optionMass as number) / 2;
  const eligible = curve.filter(({ optionMass }) => optionMass === undefined || optionMass >= leastMass);
  if (eligible.length === 0) {
    return {
      choice: curve.reduce((a, b) => ((b.optionMass as number) > (a.optionMass as number) ? b : a)),
      unmeasured: [],
    };
  }
  const { best, choice } = chooseAmong(curve, eligible);
  // The best point is checked too: if it is a wreck, the ties were counted from the wrong place.
  return { choice, unmeasured: [...new Set([best, choice])].filter(({ optionMass }) => optionMass === undefined) };
}

/** The best of the curve's `eligible` points, and the choice among those that nearly tie with it. */
export function chooseAmong(curve: Point[], eligible: Point[]): { best: Point; choice: Point } {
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
  return { best, choice };
}
