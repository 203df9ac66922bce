import { FaithSteerError } from "../base/errors.js";
import { mean, ROUNDING, signed, sum } from "../base/numbers.js";
import { groupBy } from "../base/records.js";
import { RETENTION } from "../evidence/criteria.js";
import type { Part } from "../evidence/evidence.js";
import { tailAt } from "../evidence/looks.js";
import { meanScore } from "../evidence/outcomes.js";
import type { Interval, Resampler } from "../evidence/resampler.js";
import { RESAMPLES } from "../evidence/resampler.js";
import type { Finding, Gate, GateConfidence, GateOutcome, Verdict } from "../evidence/result.js";
import { byGate } from "../evidence/result.js";
import type { Thresholds } from "../evidence/thresholds.js";
import { rulesOf } from "../readouts/parts.js";
import type { Bracketed } from "./estimate.js";
import { estimate } from "./estimate.js";

export interface Decided extends Pick<Verdict, "criteria" | "gates" | "reasons" | "confidence"> {}

const MOST_PRACTICAL_ITEMS = 20_000;
/** From fewer items, the estimate of how many more are needed swings a hundredfold between samples. */
export const FEWEST_TO_EXTRAPOLATE = 30;

type Checked = Finding & Bracketed;

/** Applies the readout's criteria. Without a resampler there are only the outcomes, which is quick. */
export function decideGates(part: Part, thresholds: Thresholds, resampler?: Resampler): Decided {
  const rules = rulesOf(part);
  const checked = rules.criteria.flatMap(({ measure, bound: boundOf, ...about }): Checked[] => {
    const found = estimate(part, resampler, (sample) => measure(part, sample));
    if (!found) return [];
    if (!Number.isFinite(found.value))
      throw new FaithSteerError(`${about.metric} must be finite to reach a verdict, got ${found.value}`);
    const bounded = { ...about, ...found, bound: boundOf(thresholds) };
    const [atWorst, atBest] = [found.worst, found.best].map(({ value }) => meets(bounded, value));
    return [{ ...bounded, met: atWorst === atBest ? atWorst : null }];
  });
  const distrust = rules.distrust?.(part);
  const of = (gate: Gate): Checked[] => checked.filter((one) => one.gate === gate);
  const gaps: Record<Gate, string[]> = {
    controllability: [],
    utility: part.capability ? [rules.lacks?.(part) ?? []].flat() : ["no capability set was scored"],
    robustness: describeLeftOut("not measured", part.unmeasured),
  };
  const gates = byGate((gate): GateOutcome => {
    if (!distrust && of(gate).some(({ met }) => met === false)) return "fail";
    const isComplete = !distrust && gaps[gate].length === 0 && of(gate).length > 0;
    return isComplete && of(gate).every(({ met }) => met) ? "pass" : "incomplete";
  });
  const reasons = byGate((gate) => {
    if (distrust) return [distrust];
    const unmet = [false, null].flatMap((met) => of(gate).filter((one) => one.met === met));
    const idle = gate === "robustness" ? describeLeftOut("not applicable", part.notApplicable) : [];
    return [...unmet.map((one) => describeShortfall(one, part)), ...gaps[gate], ...idle];
  });
  const confidence = byGate((gate) => {
    const items = itemsOf(part, gate);
    return confidenceOf(
      distrust ? [] : of(gate),
      items,
      tailAt(items, (gate === "utility" && part.capability?.looks) || part.looks),
    );
  });
  return { criteria: checked.map(({ worst: _, best: __, ...finding }) => finding), gates, reasons, confidence };
}

/** Bounds are inclusive, and rounding error does not tip them. */
export function meets({ bound, isCeiling }: Pick<Finding, "bound" | "isCeiling">, value: number): boolean {
  return isCeiling ? value <= bound + ROUNDING : value >= bound - ROUNDING;
}

/** Whether a criterion's interval has values on both sides of its bound. */
export function isOpen(finding: Finding): boolean {
  return finding.interval !== null && meets(finding, finding.interval[0]) !== meets(finding, finding.interval[1]);
}

export function itemsOf({ capability, items, stress }: Part, gate: Gate): number {
  if (gate === "robustness") return Math.min(items.length, ...Object.values(stress).map(({ p }) => p.length));
  if (gate !== "utility" || !capability) return items.length;
  return sum(capability.benchmarks.flatMap(({ parts }) => parts.map(({ p }) => p.length)));
}

/**
 * A gate is borderline if it passes in 2.5% to 97.5% of the resamples, or if its criteria's intervals leave it open.
 * With several looks, `tail` takes the place of 2.5%.
 */
function confidenceOf(criteria: Checked[], items: number, tail: number): GateConfidence {
  const resampled = criteria.filter(({ worst }) => worst.draws);
  if (resampled.length === 0 || criteria.some(({ interval }) => !interval))
    return { passShare: null, borderline: false, itemsNeeded: null };
  const shareAt = (side: "worst" | "best"): number => {
    const passes = new Uint8Array(RESAMPLES).fill(1);
    for (const one of resampled) {
      const draws = one[side].draws as Float64Array;
      for (let i = 0; i < RESAMPLES; i++) if (!meets(one, draws[i])) passes[i] = 0;
    }
    return mean(passes);
  };
  const passShare = shareAt("worst");
  const isLeftOpen = criteria.some(isOpen) && criteria.every((one) => one.met !== false || isOpen(one));
  const borderline = isLeftOpen || (passShare <= 1 - tail && shareAt("best") >= tail);
  return { passShare, borderline, itemsNeeded: borderline ? itemsNeeded(criteria, items) : null };
}

/** An interval narrows with the root of the items. A pass needs every criterion settled, and a failure only one. */
function itemsNeeded(criteria: Finding[], items: number): number | null {
  const toSettle = ({ interval, value, bound }: Finding): number => {
    const reach = (interval as Interval)[bound < value ? 0 : 1] - value;
    return items * (reach / (bound - value)) ** 2;
  };
  const failed = criteria.filter(({ met }) => !met);
  const needed = failed.length > 0 ? Math.min(...failed.map(toSettle)) : Math.max(...criteria.map(toSettle));
  if (items < FEWEST_TO_EXTRAPOLATE || !(needed <= MOST_PRACTICAL_ITEMS)) return null;
  const least = Math.max(needed, items + 1);
  // The estimate is good for one significant figure.
  const step = 10 ** Math.floor(Math.log10(least));
  return step * Math.ceil(least / step);
}

function describeLeftOut(what: string, stressors: Record<string, string>): string[] {
  return groupBy(Object.entries(stressors), ([, why]) => [why]).map(
    (same) => `${same.map(([name]) => name).join(", ")} ${what} (${same[0][1]})`,
  );
}

function describeShortfall(criterion: Checked, { stress }: Part): string {
  const { name, metric, value, bound, isChange, isCeiling, met, worst, best } = criterion;
  let digits = Math.abs(bound) < 0.05 ? 3 : 2;
  // "0.70 < 0.70" would read as a mistake.
  while (digits < 9 && met === false && value.toFixed(digits) === bound.toFixed(digits)) digits++;
  const show = (figure: number): string => (isChange ? signed(figure, digits) : figure.toFixed(digits));
  if (met === null)
    return `${name} is between ${show(worst.value)} and ${show(best.value)}, depending on scores that are missing`;
  const comparison = `${show(value)} ${isCeiling ? ">" : "<"} ${show(bound)}`;
  if (metric !== RETENTION.metric) return `${name} ${comparison}`;
  const [lowest] = Object.keys(stress).sort((a, b) => meanScore(stress[a]) - meanScore(stress[b]));
  return `retention ${comparison} under ${lowest}`;
}
