import { mean, range, subtract } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import type { BenchmarkEvidence, Evidence } from "./evidence.js";
import type { GateInputs } from "./gates.js";
import { summarise } from "./outcomes.js";
import type { Resampler, Resamples } from "./resampler.js";
import type { Flips } from "./score-interval.js";

export function gateInputs({ base, steered, capability, stress, unmeasured }: Evidence): GateInputs {
  return {
    base: summarise(base, base),
    steered: summarise(steered, base),
    capabilityChanges: (capability?.benchmarks ?? []).map((benchmark) => accuracyOf(benchmark).deltaAcc),
    stressApc: mapValues(stress, ({ p }) => mean(p)),
    stressComplete: Object.keys(unmeasured).length === 0,
  };
}

export function accuracyOf({ parts }: BenchmarkEvidence): { baseAcc: number; acc: number; deltaAcc: number } {
  const baseAcc = mean(parts.map(({ base }) => mean(base.correct)));
  const acc = mean(parts.map(({ correct }) => mean(correct)));
  return { baseAcc, acc, deltaAcc: acc - baseAcc };
}

export function groupsOfItems(items: { group?: number }[]): number[] {
  return items.map(({ group }, index) => group ?? index);
}

function groupsOfPart({ groups, correct }: BenchmarkEvidence["parts"][number]): number[] {
  return groups ?? range(correct.length);
}

export function testResamples({ task, items }: Evidence, resampler: Resampler): Resamples {
  return resampler.of(task, groupsOfItems(items));
}

/** The capability items' changes from the unsteered model, or from another result on the same items. */
export function capabilityFlips(benchmarks: BenchmarkEvidence[], from?: BenchmarkEvidence[]): Flips[] {
  return benchmarks.flatMap(({ parts }, benchmark) =>
    parts.map((part, index) => ({
      weight: 1 / benchmarks.length / parts.length,
      changes: subtract(part.correct, (from?.[benchmark].parts[index] ?? part.base).correct),
      groups: groupsOfPart(part),
    })),
  );
}

/** The same figures as `gateInputs`, in each resample of the items. */
export function resampledInputs(evidence: Evidence, resampler: Resampler): (resample: number) => GateInputs {
  const { base, steered } = evidence;
  const resamples = testResamples(evidence, resampler);
  const means = (values: number[]): Float64Array => resamples.means(values);
  const changes = subtract(steered.p, base.p);
  const [baseAcc, baseApc, acc, apc] = [base.correct, base.p, steered.correct, steered.p].map(means);
  const meanSquare = means(changes.map((change) => change ** 2));
  const stressApc = mapValues(evidence.stress, ({ p }) => means(p));
  const benchmarks = (evidence.capability?.benchmarks ?? []).map(({ name, parts }) =>
    parts.map((part, index) =>
      resampler.of(`${name} ${index}`, groupsOfPart(part)).means(subtract(part.correct, part.base.correct)),
    ),
  );
  const { stressComplete } = gateInputs(evidence);
  return (i) => ({
    base: { acc: baseAcc[i], apc: baseApc[i] },
    steered: { acc: acc[i], apc: apc[i], var: Math.max(0, meanSquare[i] - (apc[i] - baseApc[i]) ** 2) },
    capabilityChanges: benchmarks.map((parts) => mean(parts.map((part) => part[i]))),
    stressApc: mapValues(stressApc, (values) => values[i]),
    stressComplete,
  });
}
