import { isDeepStrictEqual } from "node:util";
import type { SteeringVector } from "../vectors/steering-vector.js";
import type { Evidence } from "../verdict/evidence.js";
import { gateInputs } from "../verdict/gate-inputs.js";
import { decideGates, type Gate } from "../verdict/gates.js";
import { gateReasons } from "../verdict/wording.js";
import { adoptVectors } from "./adopt-vectors.js";
import { candidatesOf } from "./candidate.js";
import type { Context } from "./context.js";
import { addControls, addStress, capabilityEvidence, cleanEvidence, type Read } from "./evidence.js";
import { measureFos } from "./fos.js";
import { measureUnitDoses } from "./unit-dose.js";
import { type VerdictTrial, verdictTrials } from "./verdict-trials.js";

/** Measures each vector at its α: clean, on the benchmarks and under stress. Each gate is announced once known. */
export async function evaluate(
  context: Context,
  given: SteeringVector[],
): Promise<{ evidence: Evidence[]; trials: VerdictTrial[] }> {
  const { design, model, runner } = context;
  const vectors = adoptVectors(context, given);
  const candidates = candidatesOf(design, vectors);
  const unitDoses = await measureUnitDoses(context, vectors);
  const trials = verdictTrials(design, candidates, model.layerCount - 1);
  const all: Evidence[] = [];
  const announce = (gate: Gate, evidence: Evidence): void => {
    const { task, method } = evidence;
    const decision = decideGates(gateInputs(evidence), design.settings.thresholds);
    const reasons = gateReasons(gate, decision, evidence);
    context.emit({ kind: "gate", task, method, gate, outcome: decision.gates[gate], reasons });
  };

  await runner.scoreAll(trials, async (scored) => {
    const read: Read = async (...id) => {
      const trial = trials.find((one) => isDeepStrictEqual(one.id, id)) as VerdictTrial;
      return { items: trial.items, scoresOf: await scored(trial) };
    };
    for (const [index, candidate] of candidates.entries()) {
      all.push({ ...(await cleanEvidence(design, candidate, read)), unitDose: unitDoses.get(candidate.vector) });
      announce("controllability", all[index]);
    }
    for (const [index, candidate] of candidates.entries()) {
      all[index].capability = await capabilityEvidence(design, candidate, read);
      announce("utility", all[index]);
    }
    for (const [index, candidate] of candidates.entries()) {
      await addStress(all[index], design, candidate, read);
      announce("robustness", all[index]);
    }
    for (const [index, candidate] of design.settings.controls === "all" ? candidates.entries() : []) {
      await addControls(all[index], candidate, read);
    }
  });
  if (design.settings.diagnostics)
    await measureFos(context, new Map(candidates.map(({ vector }, i) => [all[i], vector])));
  return { evidence: all, trials };
}
