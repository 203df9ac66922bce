import { range, subtract, sum } from "../numbers.js";
import { mapValues } from "../records.js";
import type { Thresholds } from "../settings.js";
import type { Evidence } from "./evidence.js";
import { resampledInputs } from "./gate-inputs.js";
import { type Criterion, type Decision, decideGates, GATES, type Gate } from "./gates.js";
import { type Interval, includes, percentileInterval, RESAMPLES, type Resampler } from "./resampler.js";
import { pairedScoreInterval } from "./score-interval.js";

/** 95% intervals, given the vector, its layer and α. `retention` is that of the worst stressor. */
export interface Intervals extends Record<"acc" | "apc" | "deltaApc" | "deltaAcc" | "var", Interval> {
  deltaAccCap: Interval | null;
  retention: Interval | null;
}

export interface GateConfidence {
  /** The share of resamples in which the gate's measured parts pass. Null if none was measured. */
  passShare: number | null;
  borderline: boolean;
  /** About how many items would settle a borderline gate, if the figures held. Null if no practical number would. */
  itemsNeeded: number | null;
}

export interface Uncertainty {
  intervals: Intervals;
  retentionIntervals: Record<string, Interval>;
  confidence: Record<Gate, GateConfidence>;
}

const MOST_PRACTICAL_ITEMS = 20_000;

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
  const interval = (figure: (resample: (typeof resamples)[number]) => number | null): Interval =>
    percentileInterval(new Float64Array(resamples.map(figure) as number[]));

  const benchmarks = evidence.capability?.benchmarks ?? [];
  const capabilityGroups = benchmarks.flatMap(({ parts }) =>
    parts.map(({ correct, base }) => ({
      weight: 1 / benchmarks.length / parts.length,
      changes: subtract(correct, base.correct),
    })),
  );
  const intervals: Intervals = {
    acc: interval(({ steered }) => steered.acc),
    apc: interval(({ steered }) => steered.apc),
    var: interval(({ steered }) => steered.var),
    deltaApc: interval(({ decision }) => decision.deltaApc),
    deltaAcc: pairedScoreInterval([{ weight: 1, changes: subtract(evidence.steered.correct, evidence.base.correct) }]),
    deltaAccCap: benchmarks.length > 0 ? pairedScoreInterval(capabilityGroups) : null,
    retention: decision.worstRetention === null ? null : interval(({ decision }) => decision.worstRetention),
  };

  const confidenceIn = (gate: Gate): GateConfidence => {
    const criteria = decision.criteria[gate];
    if (criteria.length === 0) return { passShare: null, borderline: false, itemsNeeded: null };
    const passShare = resamples.filter(({ decision }) => decision.gates[gate] !== "fail").length / RESAMPLES;
    // Resampling cannot invent a flip, so with few flips only the score interval shows Gate 2's doubt.
    const scoreDoubt = gate === "utility" && includes(intervals.deltaAccCap as Interval, thresholds.deltaAccCap);
    const borderline = includes([0.025, 0.975], passShare) || scoreDoubt;
    const items =
      gate === "utility" ? sum(capabilityGroups.map(({ changes }) => changes.length)) : evidence.items.length;
    return { passShare, borderline, itemsNeeded: borderline ? itemsNeeded(criteria, intervals, items) : null };
  };
  return {
    intervals,
    retentionIntervals: mapValues(decision.retention, (_, name) =>
      interval(({ decision }) => decision.retention[name]),
    ),
    confidence: Object.fromEntries(GATES.map((gate) => [gate, confidenceIn(gate)])) as Record<Gate, GateConfidence>,
  };
}

/** An interval narrows with the root of the items. A pass needs every criterion settled, and a failure only one. */
function itemsNeeded(criteria: Criterion[], intervals: Intervals, items: number): number | null {
  const toSettle = ({ metric, value, bound }: Criterion): number => {
    const reach = (intervals[metric] as Interval)[bound < value ? 0 : 1] - value;
    return items * (reach / (bound - value)) ** 2;
  };
  const failed = criteria.filter(({ met }) => !met);
  const needed = failed.length > 0 ? Math.min(...failed.map(toSettle)) : Math.max(...criteria.map(toSettle));
  return needed <= MOST_PRACTICAL_ITEMS ? 10 * Math.ceil(Math.max(needed, items + 1) / 10) : null;
}
