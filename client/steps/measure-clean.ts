import { groupsOf } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import { mean } from "../numbers.js";
import { mapValues } from "../records.js";
import type { Condition } from "../scoring/condition.js";
import type { Pass, Score, ScoresOf } from "../scoring/scorer.js";
import { hashOf, type SteeringVector } from "../steering-vector.js";
import { FEW_SHOT } from "../stressors.js";
import { norm } from "../vectors.js";
import type { Evidence } from "../verdict/evidence.js";
import { outcomesOf } from "../verdict/outcomes.js";
import { withoutWholeDraws } from "../verdict/verdict.js";
import { randomConditions } from "./controls.js";
import type { DesignedTask } from "./design.js";
import { phaseName } from "./phase-name.js";
import { shiftDiagnostics } from "./shift-diagnostics.js";
import type { Study } from "./study.js";
import { type Subject, steeringFor } from "./subject.js";

const GATE_SHARE = "10%";

/** All that uses a task's clean prompts is in one pass, so that each prompt's trunk is decoded once. */
export async function planClean(
  study: Study,
  task: DesignedTask,
  vectors: SteeringVector[],
  unitDoses: Map<SteeringVector, number>,
): Promise<{ pass: Pass; subjectsFrom(scoresOf: ScoresOf): Subject[] }> {
  const { settings, customStressors } = study.design;
  const items = task.splits.test;
  const groups = groupsOf(items);
  const wantsFewShot = settings.stressors.includes(FEW_SHOT);
  const observed: Condition = { optionMass: true, residualLayer: study.model.layerCount - 1 };
  const plans = vectors.map((vector) => {
    const steering = steeringFor(study, vector);
    const draws = (wantsFewShot && vector.fewShot) || {};
    const fewShot = mapValues(draws, (all) => all.map((values): Condition => ({ steering: { ...steering, values } })));
    return { vector, steering, fewShot };
  });
  const pass: Pass = {
    phase: phaseName(study, task.name, "clean"),
    prompts: await study.prompts(items),
    conditions: [
      observed,
      ...plans.flatMap(({ steering, fewShot }) => [
        { ...observed, steering },
        ...Object.values(fewShot).flat(),
        ...randomConditions(study, steering),
      ]),
    ],
    cacheGroup: `${task.name} test`,
  };
  const withMass = (scores: Score[]): Evidence["base"] => ({
    ...outcomesOf(items, scores),
    optionMass: mean(scores.map(({ optionMass }) => optionMass as number)),
  });

  const subjectOf = ({ vector, steering, ...plan }: (typeof plans)[number], scoresOf: ScoresOf): Subject => {
    const base = scoresOf(observed);
    const steered = scoresOf({ ...observed, steering });
    const fewShot = mapValues(plan.fewShot, (draws) => outcomesOf(items, ...draws.map(scoresOf)));
    const { itemKeys: _, ...extraction } = vector.extraction ?? {};
    const evidence: Evidence = {
      task: task.name,
      method: vector.method,
      layer: vector.layer,
      layers: vector.layers,
      alpha: steering.alpha,
      positions: settings.positions,
      norm: norm(vector.values),
      unitDose: unitDoses.get(vector),
      origin: vector.origin,
      extraction: vector.extraction && (extraction as Evidence["extraction"]),
      calibration: vector.calibration,
      vectorHash: hashOf(vector),
      items: items.map(({ file, row, target, question }, index) => {
        return { file, row, target: LETTERS[target], options: question.options.length, group: groups?.[index] };
      }),
      available: { test: task.splits.mostTestItems, capability: study.design.capabilitySizes, limit: settings.limit },
      base: withMass(base),
      steered: withMass(steered),
      capability: null,
      stress: {},
      unmeasured: { ...task.unmeasured },
      notApplicable: {},
      customStressors,
      fewShot,
      controls: null,
      diagnostics: { clean: shiftDiagnostics(vector, steered, base) },
    };
    if (fewShot[GATE_SHARE]) evidence.stress[FEW_SHOT] = { ...fewShot[GATE_SHARE], base: outcomesOf(items, base) };
    else if (wantsFewShot && vector.extraction) evidence.unmeasured[FEW_SHOT] = "it was extracted without the draws";
    else if (wantsFewShot) evidence.notApplicable[FEW_SHOT] = "a lone vector cannot be extracted again";
    return { vector, steering, evidence: withoutWholeDraws(evidence) };
  };
  return { pass, subjectsFrom: (scoresOf) => plans.map((plan) => subjectOf(plan, scoresOf)) };
}
