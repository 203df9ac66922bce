import type { Condition } from "../scoring/condition.js";
import type { Score } from "../scoring/scorer.js";
import type { SteeringVector } from "../steering-vector.js";
import type { Evidence } from "../verdict/evidence.js";
import { gateInputs } from "../verdict/gate-inputs.js";
import { decideGates, type Gate } from "../verdict/gates.js";
import { outcomesOf } from "../verdict/outcomes.js";
import { gateReasons } from "../verdict/wording.js";
import { adoptVectors } from "./adopt-vectors.js";
import { checkAlphaNames } from "./calibrate.js";
import { measureControls, scoreSwapped } from "./controls.js";
import type { DesignedTask } from "./design.js";
import { measureFos } from "./fos.js";
import { measureClean } from "./measure-clean.js";
import { phaseName } from "./phase-name.js";
import { scoreInParts } from "./score-in-parts.js";
import { shiftDiagnostics } from "./shift-diagnostics.js";
import type { Study } from "./study.js";
import { type Subject, UNSTEERED } from "./subject.js";

const SAME_STEM_STRESSOR = "template";

/** Measures each vector at its α: clean, on the benchmarks and under stress. Each gate is announced once known. */
export async function evaluate(study: Study, given: SteeringVector[]): Promise<Evidence[]> {
  const { tasks, settings } = study.design;
  const vectors = adoptVectors(study, given);
  checkAlphaNames(
    settings,
    vectors.map(({ method }) => method),
  );

  const byTask = new Map<DesignedTask, Subject[]>();
  for (const task of tasks) {
    const own = vectors.filter((vector) => vector.task === task.name);
    if (own.length === 0) continue;
    const subjects = await measureClean(study, task, own);
    byTask.set(task, subjects);
    announce(study, "controllability", subjects);
    await scoreSameStems(study, task, subjects);
  }
  const all = [...byTask.values()].flat();
  await measureCapability(study, all);
  announce(study, "utility", all);
  for (const [task, subjects] of byTask) {
    await measureStress(study, task, subjects);
    announce(study, "robustness", subjects);
  }
  if (settings.controls === "all") for (const [task, subjects] of byTask) await measureControls(study, task, subjects);
  if (settings.diagnostics) await measureFos(study, all);
  return all.map(({ evidence }) => evidence);
}

function announce(study: Study, gate: Gate, subjects: Subject[]): void {
  for (const { evidence } of subjects) {
    const { task, method } = evidence;
    const decision = decideGates(gateInputs(evidence), study.design.settings.thresholds);
    const reasons = gateReasons(gate, decision, evidence);
    study.emit({ kind: "gate", task, method, gate, outcome: decision.gates[gate], reasons });
  }
}

/** Each capability prompt runs once for all tasks and methods. */
async function measureCapability(study: Study, subjects: Subject[]): Promise<void> {
  const conditions = [UNSTEERED, ...subjects.map(({ steering }) => ({ steering }))];
  for (const { name, parts, demonstration = false } of study.design.benchmarks) {
    study.progress.begin(phaseName(study, "capability", name));
    const scored = [];
    for (const part of parts)
      scored.push({ ...part, scoresOf: await scoreInParts(study, await study.prompts(part.items), conditions) });
    for (const { steering, evidence } of subjects) {
      evidence.capability ??= { benchmarks: [] };
      evidence.capability.benchmarks.push({
        name,
        demonstration,
        parts: scored.map(({ file, items, scoresOf }) => ({
          file,
          rows: items.map(({ row }) => row),
          ...outcomesOf(items, scoresOf({ steering })),
          base: outcomesOf(items, scoresOf(UNSTEERED)),
        })),
      });
    }
  }
}

/** These prompts start as the clean ones do, so they go while the server has those. Their steps then read the log. */
async function scoreSameStems(study: Study, task: DesignedTask, subjects: Subject[]): Promise<void> {
  if (task.stressors[SAME_STEM_STRESSOR]) await scoreStressor(study, task, subjects, SAME_STEM_STRESSOR);
  if (study.design.settings.controls === "all") await scoreSwapped(study, task, subjects);
}

async function measureStress(study: Study, task: DesignedTask, subjects: Subject[]): Promise<void> {
  const items = task.splits.test;
  for (const name of Object.keys(task.stressors)) {
    const [base, ...steered] = await scoreStressor(study, task, subjects, name);
    for (const [index, { vector, evidence }] of subjects.entries()) {
      evidence.stress[name] = { ...outcomesOf(items, steered[index]), base: outcomesOf(items, base) };
      if (name !== study.design.settings.diagnosticStressor) continue;
      evidence.diagnostics[name] = shiftDiagnostics(vector, steered[index], base);
    }
  }
}

/** The unsteered scores, and then each subject's. */
async function scoreStressor(study: Study, task: DesignedTask, subjects: Subject[], name: string): Promise<Score[][]> {
  const isObserved = name === study.design.settings.diagnosticStressor;
  const unsteered: Condition = isObserved ? { residualLayer: study.model.layerCount - 1 } : UNSTEERED;
  const conditions = [unsteered, ...subjects.map(({ steering }) => ({ ...unsteered, steering }))];
  study.progress.begin(phaseName(study, task.name, name));
  const prompts = await study.prompts(task.splits.test, [name, task.stressors[name]]);
  return conditions.map(await scoreInParts(study, prompts, conditions, { keep: name === SAME_STEM_STRESSOR }));
}
