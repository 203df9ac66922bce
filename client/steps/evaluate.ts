import type { SteeringVector } from "../steering-vector.js";
import type { Evidence } from "../verdict/evidence.js";
import { gateInputs } from "../verdict/gate-inputs.js";
import { decideGates, type Gate } from "../verdict/gates.js";
import { gateReasons } from "../verdict/wording.js";
import { adoptVectors } from "./adopt-vectors.js";
import { checkAlphaNames } from "./calibrate.js";
import { planControls } from "./controls.js";
import { measureFos } from "./fos.js";
import { planCapability } from "./measure-capability.js";
import { planClean } from "./measure-clean.js";
import { planStress } from "./measure-stress.js";
import type { Study } from "./study.js";
import { type Subject, steeringFor } from "./subject.js";
import { measureUnitDoses } from "./unit-dose.js";

/** Measures each vector at its α: clean, on the benchmarks and under stress. Each gate is announced once known. */
export async function evaluate(study: Study, given: SteeringVector[]): Promise<Evidence[]> {
  const { tasks, settings } = study.design;
  const vectors = adoptVectors(study, given);
  checkAlphaNames(
    settings,
    vectors.map(({ method }) => method),
  );
  const groups = tasks.flatMap((task) => {
    const own = vectors.filter((vector) => vector.task === task.name);
    return own.length === 0 ? [] : { task, own, steerings: own.map((vector) => steeringFor(study, vector)) };
  });
  const unitDoses = await measureUnitDoses(study, vectors);
  const plans = await Promise.all(
    groups.map(async ({ task, own, steerings }) => {
      const clean = await planClean(study, task, own, unitDoses);
      const stress = await planStress(study, task, steerings, clean.pass);
      const controls = settings.controls === "all" ? await planControls(study, task, steerings, clean.pass) : undefined;
      return { clean, stress, controls, others: [...stress.passes, ...(controls?.passes ?? [])] };
    }),
  );
  const capability = await planCapability(
    study,
    groups.flatMap(({ steerings }) => steerings),
  );

  const passes = [
    // Prompts that start as the clean ones do go while the server has those.
    ...plans.flatMap(({ clean, others }) => [clean.pass, ...others.filter(({ cacheGroup }) => cacheGroup)]),
    ...capability.passes,
    ...plans.flatMap(({ others }) => others.filter(({ cacheGroup }) => !cacheGroup)),
  ];
  const all = await study.scorer.scoreAll(passes, async (scored) => {
    const byTask: Subject[][] = [];
    for (const { clean } of plans) {
      const subjects = clean.subjectsFrom(await scored(clean.pass));
      announce(study, "controllability", subjects);
      byTask.push(subjects);
    }
    await capability.record(byTask.flat(), scored);
    announce(study, "utility", byTask.flat());
    for (const [index, { stress, controls }] of plans.entries()) {
      await stress.record(byTask[index], scored);
      announce(study, "robustness", byTask[index]);
      await controls?.record(byTask[index], scored);
    }
    return byTask.flat();
  });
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
