import type { Condition, Steering } from "../scoring/condition.js";
import type { Pass } from "../scoring/scorer.js";
import { outcomesOf } from "../verdict/outcomes.js";
import type { DesignedTask } from "./design.js";
import { phaseName } from "./phase-name.js";
import { shiftDiagnostics } from "./shift-diagnostics.js";
import type { Study } from "./study.js";
import { type Measurement, UNSTEERED, withAndWithout } from "./subject.js";

const SAME_STEM_STRESSOR = "template";

/** A pass for each stressor that changes the prompt. */
export async function planStress(
  study: Study,
  task: DesignedTask,
  steerings: Steering[],
  clean: Pass,
): Promise<Measurement> {
  const { diagnosticStressor } = study.design.settings;
  const items = task.splits.test;
  const byName = new Map<string, Pass>();
  for (const [name, stressor] of Object.entries(task.stressors)) {
    const unsteered: Condition =
      name === diagnosticStressor ? { residualLayer: study.model.layerCount - 1 } : UNSTEERED;
    byName.set(name, {
      phase: phaseName(study, task.name, name),
      prompts: await study.prompts(items, [name, stressor]),
      conditions: withAndWithout(steerings, unsteered),
      cacheGroup: name === SAME_STEM_STRESSOR ? clean.cacheGroup : undefined,
    });
  }

  const record: Measurement["record"] = async (subjects, scored) => {
    for (const [name, pass] of byName) {
      const [base, ...steered] = pass.conditions.map(await scored(pass));
      for (const [index, { vector, evidence }] of subjects.entries()) {
        evidence.stress[name] = { ...outcomesOf(items, steered[index]), base: outcomesOf(items, base) };
        if (name === diagnosticStressor) evidence.diagnostics[name] = shiftDiagnostics(vector, steered[index], base);
      }
    }
  };
  return { passes: [...byName.values()], record };
}
