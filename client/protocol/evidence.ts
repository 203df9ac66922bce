// From the verdict's trials to one candidate's evidence.
import { norm } from "../base/algebra.js";
import { mean } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import { canSwap, groupsOf, type Item } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import { type Intervention, UNSTEERED } from "../interventions/intervention.js";
import { meanOptionMass, outcomesOf } from "../readouts/choice.js";
import { shiftDiagnostics } from "../readouts/shift-diagnostics.js";
import type { ScoresOf } from "../scoring/runner.js";
import { FEW_SHOT } from "../vectors/draws.js";
import { hashOf } from "../vectors/steering-vector.js";
import type { BenchmarkEvidence, Evidence } from "../verdict/evidence.js";
import type { Paired } from "../verdict/outcomes.js";
import { withoutWholeDraws } from "../verdict/verdict.js";
import type { Candidate } from "./candidate.js";
import type { Design } from "./design.js";
import type { TrialId } from "./verdict-trials.js";

type Answered = { items: Item[]; scoresOf: ScoresOf };
export type Read = (...id: TrialId) => Promise<Answered>;

const GATE_SHARE = "10%";

function paired({ items, scoresOf }: Answered, intervention: Intervention): Paired {
  return { ...outcomesOf(items, scoresOf(intervention)), base: outcomesOf(items, scoresOf(UNSTEERED)) };
}

export async function cleanEvidence(design: Design, candidate: Candidate, read: Read): Promise<Evidence> {
  const { settings, customStressors, capabilitySizes } = design;
  const { task, vector, intervention } = candidate;
  const [{ items, scoresOf }, variants] = [await read("clean", task.name), await read("variants", task.name)];
  const [base, steered] = [UNSTEERED, intervention].map(scoresOf);
  const fewShot = mapValues(candidate.fewShot, (draws) => outcomesOf(items, ...draws.map(variants.scoresOf)));
  const groups = groupsOf(items);
  const { itemKeys: _, ...extraction } = vector.extraction ?? {};
  const evidence: Evidence = {
    task: task.name,
    method: vector.method,
    layer: vector.layer,
    layers: vector.layers,
    alpha: intervention.edits[0].alpha,
    positions: settings.positions,
    norm: norm(vector.values),
    origin: vector.origin,
    extraction: vector.extraction && (extraction as Evidence["extraction"]),
    calibration: vector.calibration,
    vectorHash: hashOf(vector),
    items: items.map(({ file, row, target, question }, index) => {
      return { file, row, target: LETTERS[target], options: question.options.length, group: groups?.[index] };
    }),
    available: { test: task.splits.mostTestItems, capability: capabilitySizes, limit: settings.limit },
    base: { ...outcomesOf(items, base), optionMass: meanOptionMass(base) },
    steered: { ...outcomesOf(items, steered), optionMass: meanOptionMass(steered) },
    capability: null,
    stress: {},
    unmeasured: { ...task.unmeasured },
    notApplicable: {},
    customStressors,
    fewShot,
    controls: null,
    diagnostics: { clean: shiftDiagnostics(vector, steered, base) },
  };
  if (!settings.stressors.includes(FEW_SHOT)) return evidence;
  if (fewShot[GATE_SHARE]) evidence.stress[FEW_SHOT] = { ...fewShot[GATE_SHARE], base: outcomesOf(items, base) };
  else if (vector.extraction) evidence.unmeasured[FEW_SHOT] = "it was extracted without the draws";
  else evidence.notApplicable[FEW_SHOT] = "a lone vector cannot be extracted again";
  return withoutWholeDraws(evidence);
}

export async function capabilityEvidence(
  design: Design,
  { intervention }: Candidate,
  read: Read,
): Promise<Evidence["capability"]> {
  const benchmarks: BenchmarkEvidence[] = [];
  for (const { name, parts, demonstration = false } of design.benchmarks) {
    const scored = parts.map(async ({ file, items }, index) => {
      const outcomes = paired(await read("capability", name, `${index}`), intervention);
      return { file, rows: items.map(({ row }) => row), groups: groupsOf(items), ...outcomes };
    });
    benchmarks.push({ name, demonstration, parts: await Promise.all(scored) });
  }
  return benchmarks.length > 0 ? { benchmarks } : null;
}

export async function addStress(evidence: Evidence, design: Design, candidate: Candidate, read: Read): Promise<void> {
  const { task, vector, intervention } = candidate;
  for (const name of Object.keys(task.stressors)) {
    const stressed = await read("stress", task.name, name);
    evidence.stress[name] = paired(stressed, intervention);
    if (name !== design.settings.diagnosticStressor) continue;
    evidence.diagnostics[name] = shiftDiagnostics(
      vector,
      stressed.scoresOf(intervention),
      stressed.scoresOf(UNSTEERED),
    );
  }
}

export async function addControls(evidence: Evidence, candidate: Candidate, read: Read): Promise<void> {
  const { name, instruction } = candidate.task;
  const [{ items, scoresOf }, swapped] = [await read("variants", name), await read("swapped", name)];
  evidence.controls = {
    swapped: {
      ...paired(swapped, candidate.intervention),
      targets: swapped.items.map(({ target }) => LETTERS[target]),
      places: items.flatMap((item, place) => (canSwap(item) ? [place] : [])),
    },
    randomApc: candidate.random.map((random) => mean(outcomesOf(items, scoresOf(random)).p)),
    prompted: instruction ? { ...paired(await read("instruction", name), UNSTEERED).base, instruction } : null,
  };
}
