import { mean } from "../base/numbers.js";
import { combine, retentionOf } from "../evidence/criteria.js";
import { estimate, figureOf } from "../evidence/estimate.js";
import type { Part } from "../evidence/evidence.js";
import type { Figure, Resampler } from "../evidence/resampler.js";
import type { Finding } from "../evidence/result.js";
import { rulesOf } from "../readouts/parts.js";

/** One criterion's figure for the first row, less that for the second. */
export type Difference = Figure & Pick<Finding, "metric" | "name">;

/**
 * Paired differences between two rows on the same items. A criterion that is a change from the unsteered model is
 * measured with the second row in that model's place. Retention covers only the stressors that both rows measured.
 */
export function compare(first: Part, second: Part, resampler: Resampler): Difference[] {
  const shared = Object.keys(first.stress).filter((name) => Object.hasOwn(second.stress, name));
  const benchmarks = first.capability?.benchmarks.map((benchmark, index) => {
    const others = second.capability?.benchmarks[index].parts;
    return { ...benchmark, parts: benchmark.parts.map((part, place) => ({ ...part, base: others?.[place] ?? part })) };
  });
  const capability = benchmarks && second.capability ? { benchmarks } : null;
  const against: Part = { ...first, base: second.steered, capability };
  const changes = rulesOf(first).criteria.flatMap(({ isChange, metric, name, measure }) => {
    const found = isChange && estimate(against, resampler, (sample) => measure(against, sample));
    return found ? { metric, name: name.replace(/^Δ/, ""), value: found.value, interval: found.interval } : [];
  });
  const retention = (name: string, figure: (values: number[]) => number): Difference => ({
    ...{ metric: name, name },
    ...figureOf(first, resampler, (sample) => {
      const reversed = { ...sample, helping: sample.hindering, hindering: sample.helping };
      const sides = [first, second].map(({ stress, steered }, side) => {
        const each = shared.map((one) => retentionOf(stress[one], steered, side === 0 ? sample : reversed));
        return combine(each, sample, figure);
      });
      return combine(sides, sample, ([a, b]) => a - b);
    }),
  });
  if (shared.length === 0) return changes;
  return [...changes, retention("Mean retention", mean), retention("Worst retention", (all) => Math.min(...all))];
}
