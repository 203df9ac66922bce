import { mean } from "../base/numbers.js";
import type { Sample } from "../evidence/criteria.js";
import { combine, retentionOf } from "../evidence/criteria.js";
import type { Part } from "../evidence/evidence.js";
import { firstOf } from "../evidence/outcomes.js";
import type { Figure, Resampler } from "../evidence/resampler.js";
import type { Finding } from "../evidence/result.js";
import { rulesOf } from "../readouts/parts.js";
import { estimate, figureOf } from "./estimate.js";
import { itemsOf } from "./gates.js";

/** One criterion's figure for the first row, less that for the second. */
export type Difference = Figure & Pick<Finding, "metric" | "name">;

/**
 * Paired differences between two rows on the same items. A criterion that is a change from the unsteered model is
 * measured with the second row in that model's place. Retention covers only the stressors that both rows measured.
 */
export function compare(first: Part, second: Part, resampler: Resampler): Difference[] {
  const shared = Object.keys(first.stress).filter((name) => Object.hasOwn(second.stress, name));
  const against = withBaseFrom(first, second);
  const changes = rulesOf(first).criteria.flatMap(({ isChange, metric, name, measure }) => {
    const found = isChange && estimate(against, resampler, (sample) => measure(against, sample));
    return found ? { metric, name: name.replace(/^Δ/, ""), value: found.value, interval: found.interval } : [];
  });
  const retention = (name: string, figure: (values: number[]) => number): Difference => ({
    metric: name,
    name,
    ...figureOf(first, resampler, (whole) => {
      const sample = whole.sharedBy(...shared.flatMap((one) => [first.stress[one], second.stress[one]]));
      const reversed: Sample = {
        ...sample,
        helping: sample.hindering,
        hindering: sample.helping,
        sharedBy: () => reversed,
      };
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

/** The first row, with the second row's outcomes wherever it had the unsteered model's. */
function withBaseFrom(first: Part, second: Part): Part {
  // Two runs may have stopped at different looks. The shorter list is then the start of the longer.
  const size = Math.min(first.items.length, second.items.length);
  const [own, other] = [
    first.capability,
    itemsOf(first, "utility") === itemsOf(second, "utility") && second.capability,
  ];
  const benchmarks =
    other &&
    own?.benchmarks.map((benchmark, index) => ({
      ...benchmark,
      parts: benchmark.parts.map((part, place) => ({ ...part, base: other.benchmarks[index].parts[place] })),
    }));
  const rival = second.checks?.tasks;
  const tasks = rival && first.checks?.tasks.map((task, index) => ({ ...task, base: rival[index].steered }));
  return {
    ...first,
    items: first.items.slice(0, size),
    steered: firstOf(first.steered, size),
    base: firstOf(second.steered, size),
    capability: benchmarks ? { ...own, benchmarks } : null,
    checks: first.checks && tasks && { ...first.checks, tasks },
  };
}
