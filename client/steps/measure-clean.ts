import { LETTERS } from "../data/question.js";
import { FaithSteerError } from "../errors.js";
import { mean } from "../numbers.js";
import { mapValues } from "../records.js";
import { type Condition, steeringOf } from "../scoring/condition.js";
import type { Score } from "../scoring/scorer.js";
import { givenAlpha } from "../settings.js";
import type { SteeringVector } from "../steering-vector.js";
import { FEW_SHOT } from "../stressors.js";
import { norm } from "../vectors.js";
import type { Evidence } from "../verdict/evidence.js";
import { outcomesOf } from "../verdict/outcomes.js";
import { randomConditions } from "./controls.js";
import type { DesignedTask } from "./design.js";
import { phaseName } from "./phase-name.js";
import { scoreInParts } from "./score-in-parts.js";
import { shiftDiagnostics } from "./shift-diagnostics.js";
import type { Study } from "./study.js";
import type { Subject } from "./subject.js";
import { measureUnitDoses } from "./unit-dose.js";

const GATE_SHARE = "10%";

/** Scores all that uses a task's clean prompts in one pass, so that each prompt's trunk is decoded once. */
export async function measureClean(study: Study, task: DesignedTask, vectors: SteeringVector[]): Promise<Subject[]> {
  const { settings, customStressors } = study.design;
  const items = task.splits.test;
  const wantsFewShot = settings.stressors.includes(FEW_SHOT);
  const observed: Condition = { optionMass: true, residualLayer: study.model.layerCount - 1 };
  const plans = vectors.map((vector) => {
    const steering = steeringOf(vector, alphaOf(study, vector), settings.positions);
    const draws = (wantsFewShot && vector.fewShot) || {};
    const fewShot = mapValues(draws, (all) => all.map((values): Condition => ({ steering: { ...steering, values } })));
    return { vector, steering, fewShot };
  });
  const unitDoses = await measureUnitDoses(study, vectors);
  study.progress.begin(phaseName(study, task.name, "clean"));
  const scoresOf = await scoreInParts(
    study,
    await study.prompts(items),
    [
      observed,
      ...plans.flatMap(({ steering, fewShot }) => [
        { ...observed, steering },
        ...Object.values(fewShot).flat(),
        ...randomConditions(study, steering),
      ]),
    ],
    { keep: true },
  );
  const withMass = (scores: Score[]): Evidence["base"] => ({
    ...outcomesOf(items, scores),
    optionMass: mean(scores.map(({ optionMass }) => optionMass as number)),
  });

  const base = scoresOf(observed);
  return plans.map(({ vector, steering, ...plan }) => {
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
      items: items.map(({ file, row, target, question }) => {
        return { file, row, target: LETTERS[target], options: question.options.length };
      }),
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
    return { vector, steering, evidence };
  });
}

function alphaOf(study: Study, { task, method, alpha: own }: SteeringVector): number {
  const alpha = givenAlpha(study.design.settings, method) ?? own;
  if (alpha === undefined)
    throw new FaithSteerError(`${task}, ${method}: the vector has no α. Calibrate it, or give --alpha.`);
  return alpha;
}
