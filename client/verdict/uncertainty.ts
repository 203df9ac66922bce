import { range, subtract, sum } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import type { Evidence } from "./evidence.js";
import { capabilityFlips, groupsOfItems, resampledInputs, testResamples } from "./gate-inputs.js";
import { type Criterion, type Decision, decideGates, GATES, type Gate } from "./gates.js";
import { type Interval, includes, RESAMPLES, type Resampler } from "./resampler.js";
import { pairedScoreInterval } from "./score-interval.js";
import type { Thresholds } from "./thresholds.js";

/** 95% intervals, given the vector, its layer and α. `retention` is that of the worst stressor. Null below 10 items. */
export type Intervals = Record<"acc" | Criterion["metric"], Interval | null>;

export interface GateConfidence {
  /** The share of resamples in which the gate's measured parts pass. Null if they have no interval. */
  passShare: number | null;
  borderline: boolean;
  /** About how many items would settle a borderline gate, if the figures held. Null if that cannot be told. */
  itemsNeeded: number | null;
}

export interface Uncertainty {
  intervals: Intervals;
  retentionIntervals: Record<string, Interval | null>;
  confidence: Record<Gate, GateConfidence>;
}

const MOST_PRACTICAL_ITEMS = 20_000;
/** From fewer, the estimate of how many more are needed swings a hundredfold between samples. */
export const FEWEST_TO_EXTRAPOLATE = 30;

export function measureUncertainty(
  evidence: Evidence,
  decision: Decision,
  thresholds: Thresholds,
  resampler: Resampler,
): Uncertainty {
  const inputsOf = resampledInputs(evidence, resampler);
  const resamples = range(RESAMPLES).map((index) => {
    const inputs = inputsOf(index);
    // Only the figures are kept: ten thousand sets of criteria would keep the garbage collector busy.
    const { deltaApc, retention, worstRetention, gates } = decideGates(inputs, thresholds);
    return { steered: inputs.steered, decision: { deltaApc, retention, worstRetention, gates } };
  });
  const test = testResamples(evidence, resampler);
  const interval = (figure: (resample: (typeof resamples)[number]) => number | null): Interval | null =>
    test.intervalOf(new Float64Array(resamples.map(figure) as number[]));

  const { base, steered, items } = evidence;
  const capability = capabilityFlips(evidence.capability?.benchmarks ?? []);
  const flips = { weight: 1, changes: subtract(steered.correct, base.correct), groups: groupsOfItems(items) };
  const intervals: Intervals = {
    acc: interval(({ steered }) => steered.acc),
    apc: interval(({ steered }) => steered.apc),
    var: test.varianceInterval(subtract(steered.p, base.p)),
    deltaApc: interval(({ decision }) => decision.deltaApc),
    deltaAcc: pairedScoreInterval([flips]),
    deltaAccCap: pairedScoreInterval(capability),
    retention: decision.worstRetention === null ? null : interval(({ decision }) => decision.worstRetention),
  };

  const confidenceIn = (gate: Gate): GateConfidence => {
    const passes = resamples.filter(({ decision }) => decision.gates[gate] !== "fail").length;
    const size = gate === "utility" ? sum(capability.map(({ changes }) => changes.length)) : items.length;
    const criteria = decision.criteria[gate].map((criterion) => ({
      ...criterion,
      interval: intervals[criterion.metric],
    }));
    return confidenceOf(criteria, passes / RESAMPLES, size);
  };
  return {
    intervals,
    retentionIntervals: mapValues(decision.retention, (_, name) =>
      interval(({ decision }) => decision.retention[name]),
    ),
    confidence: Object.fromEntries(GATES.map((gate) => [gate, confidenceIn(gate)])) as Record<Gate, GateConfidence>,
  };
}

type Doubted = Omit<Criterion, "metric"> & { metric: string; interval: Interval | null };

export function confidenceOf(criteria: Doubted[], passShare: number, items: number): GateConfidence {
  if (criteria.length === 0 || criteria.some(({ interval }) => !interval)) {
    return { passShare: null, borderline: false, itemsNeeded: null };
  }
  // Resampling cannot invent a flip, and understates a variance's spread, so only these intervals show that doubt.
  const doubted = criteria.filter(
    ({ metric, interval, bound }) => ["deltaAccCap", "var"].includes(metric) && includes(interval as Interval, bound),
  );
  const hangsOnThem = doubted.length > 0 && criteria.every((criterion) => criterion.met || doubted.includes(criterion));
  const borderline = includes([0.025, 0.975], passShare) || hangsOnThem;
  return { passShare, borderline, itemsNeeded: borderline ? itemsNeeded(criteria, items) : null };
}

/** An interval narrows with the root of the items. A pass needs every criterion settled, and a failure only one. */
function itemsNeeded(criteria: Doubted[], items: number): number | null {
  const toSettle = ({ interval, value, bound }: Doubted): number => {
    const reach = (interval as Interval)[bound < value ? 0 : 1] - value;
    return items * (reach / (bound - value)) ** 2;
  };
  const failed = criteria.filter(({ met }) => !met);
  const needed = failed.length > 0 ? Math.min(...failed.map(toSettle)) : Math.max(...criteria.map(toSettle));
  if (items < FEWEST_TO_EXTRAPOLATE || !(needed <= MOST_PRACTICAL_ITEMS)) return null;
  const least = Math.max(needed, items + 1);
  // One significant figure is all that the estimate has.
  const step = 10 ** Math.floor(Math.log10(least));
  return step * Math.ceil(least / step);
}
