import { isDeepStrictEqual } from "node:util";
import { UNSTEERED } from "../interventions/intervention.js";
import type { SteeringVector } from "../vectors/steering-vector.js";
import { type Evidence, hasQuiz } from "../verdict/evidence.js";
import { gateInputs } from "../verdict/gate-inputs.js";
import { decideGates, type Gate } from "../verdict/gates.js";
import { gateReasons } from "../verdict/wording.js";
import { adoptVectors } from "./adopt-vectors.js";
import { type Candidate, candidatesOf } from "./candidate.js";
import type { Context } from "./context.js";
import { addControls, addStress, capabilityEvidence, cleanEvidence, type Read } from "./evidence.js";
import { measureFos } from "./fos.js";
import { measureText } from "./text/evaluate-text.js";
import { measureUnitDoses } from "./unit-dose.js";
import { hasOwnPrompts, ownId, type TrialId, type VerdictTrial, verdictTrials } from "./verdict-trials.js";

export interface Measured {
  /** In the order of the candidates. */
  evidence: Evidence[];
  trials: VerdictTrial[];
}

/** Measures the vectors at their α, and whatever else the study judges: clean, on the benchmarks and under stress. */
export async function evaluate(context: Context, given: SteeringVector[]): Promise<Measured> {
  const vectors = adoptVectors(context, given);
  const candidates = candidatesOf(context, vectors);
  const unitDoses = await measureUnitDoses(context, vectors);
  const measured = await measure(context, candidates);
  const vectorOf = new Map(
    candidates.flatMap(({ vector }, i) =>
      vector && hasQuiz(measured.evidence[i]) ? [[measured.evidence[i], vector]] : [],
    ),
  );
  for (const [evidence, vector] of vectorOf) evidence.unitDose = unitDoses.get(vector);
  if (context.design.settings.diagnostics && vectorOf.size > 0) await measureFos(context, vectorOf);
  await measureText(context, new Map(candidates.map((candidate, i) => [candidate, measured.evidence[i]])));
  return measured;
}

/** Sends the verdict's trials, and announces each gate once it is known. */
export async function measure({ design, model, runner, emit }: Context, candidates: Candidate[]): Promise<Measured> {
  const trials = verdictTrials(design, candidates, model.layerCount - 1);
  const evidenceOf = new Map<Candidate, Evidence>();
  const announce = (gate: Gate, evidence: Evidence): void => {
    const decision = decideGates(gateInputs(evidence), design.settings.thresholds);
    const reasons = gateReasons(gate, decision, evidence);
    emit({ kind: "gate", task: evidence.task, method: evidence.method, gate, outcome: decision.gates[gate], reasons });
  };
  const find = (id: TrialId): VerdictTrial | undefined => trials.find((trial) => isDeepStrictEqual(trial.id, id));

  await runner.scoreAll(trials, async (scored) => {
    const readerFor =
      (candidate: Candidate): Read =>
      async (...id) => {
        const common = find(id) as VerdictTrial;
        const own = (hasOwnPrompts(candidate) && find(ownId(id, candidate.judged.method))) || common;
        const base = common.interventions.includes(UNSTEERED) ? (await scored(common))(UNSTEERED) : [];
        return { ...own, base, scoresOf: await scored(own) };
      };
    // Those with prompts of their own are sent last, so the others' gates do not wait for them.
    for (const isLast of [false, true]) {
      const rows: [Candidate, Read, Evidence][] = [];
      for (const candidate of candidates.filter((one) => hasOwnPrompts(one) === isLast)) {
        const { task, reduces, judged } = candidate;
        if (task.writing?.isAlone) {
          const capability = await capabilityEvidence(design, candidate, readerFor(candidate));
          evidenceOf.set(candidate, { task: task.name, reduces, ...judged, capability } as Evidence);
          continue;
        }
        const evidence = await cleanEvidence(design, candidate, readerFor(candidate));
        rows.push([candidate, readerFor(candidate), evidence]);
        evidenceOf.set(candidate, evidence);
        announce("controllability", evidence);
      }
      for (const [candidate, read, evidence] of rows) {
        evidence.capability = await capabilityEvidence(design, candidate, read);
        announce("utility", evidence);
      }
      for (const [candidate, read, evidence] of rows) {
        await addStress(evidence, design, candidate, read);
        announce("robustness", evidence);
      }
      for (const [candidate, read, evidence] of design.settings.controls === "all" ? rows : []) {
        await addControls(evidence, candidate, read);
      }
    }
  });
  return { evidence: candidates.map((candidate) => evidenceOf.get(candidate) as Evidence), trials };
}
