import { groupsOf } from "../data/item.js";
import type { Steering } from "../scoring/condition.js";
import type { Pass } from "../scoring/scorer.js";
import { outcomesOf } from "../verdict/outcomes.js";
import { phaseName } from "./phase-name.js";
import type { Study } from "./study.js";
import { type Measurement, UNSTEERED, withAndWithout } from "./subject.js";

/** Each capability prompt runs once for all tasks and methods. */
export async function planCapability(study: Study, steerings: Steering[]): Promise<Measurement> {
  const { benchmarks } = study.design;
  const passes: Pass[] = [];
  for (const { name, parts } of benchmarks) {
    const prompts = await study.prompts(parts.flatMap(({ items }) => items));
    passes.push({ phase: phaseName(study, "capability", name), prompts, conditions: withAndWithout(steerings) });
  }

  const record: Measurement["record"] = async (subjects, scored) => {
    for (const [index, { name, parts, demonstration = false }] of benchmarks.entries()) {
      const scoresOf = await scored(passes[index]);
      for (const { steering, evidence } of subjects) {
        // Each part takes its own scores off the front.
        const [steered, base] = [scoresOf({ steering }), scoresOf(UNSTEERED)];
        evidence.capability ??= { benchmarks: [] };
        evidence.capability.benchmarks.push({
          name,
          demonstration,
          parts: parts.map(({ file, items }) => ({
            file,
            rows: items.map(({ row }) => row),
            groups: groupsOf(items),
            ...outcomesOf(items, steered.splice(0, items.length)),
            base: outcomesOf(items, base.splice(0, items.length)),
          })),
        });
      }
    }
  };
  return { passes, record };
}
