// From the verdict's trials to one candidate's evidence.
import { mean, sum } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import { canSwap, groupsOf } from "../data/item.js";
import { LETTERS } from "../data/question.js";
import type { Intervention } from "../interventions/intervention.js";
import { meanOptionMass, outcomesOf } from "../readouts/choice.js";
import { shiftDiagnostics, shiftShare } from "../readouts/shift-diagnostics.js";
import type { ScoresOf } from "../scoring/runner.js";
import type { Score } from "../scoring/scorer.js";
import type { Trial } from "../scoring/trial.js";
import { FEW_SHOT, GATE_SHARE } from "../vectors/draws.js";
import type { BenchmarkEvidence, Evidence } from "../verdict/evidence.js";
import type { Paired } from "../verdict/outcomes.js";
import { withoutWholeDraws } from "../verdict/verdict.js";
import type { Candidate } from "./candidate.js";
import type { Design } from "./design.js";
import { doseLayer, type TrialId } from "./verdict-trials.js";

/** A trial's scores: the unsteered model's, and those of the candidate in hand. */
export interface Answered extends Pick<Trial, "items" | "readout"> {
  base: Score[];
  scoresOf: ScoresOf;
}
export type Read = (...id: TrialId) => Promise<Answered>;

function paired({ items, base, scoresOf }: Answered, intervention: Intervention): Paired {
  return { ...outcomesOf(items, scoresOf(intervention)), base: outcomesOf(items, base) };
}

function diagnosticsOf(
  { base, scoresOf }: Answered,
  intervention: Intervention,
  name: string,
): Evidence["diagnostics"] {
  return intervention.edits.length > 0
    ? { [name]: shiftDiagnostics(intervention.edits, scoresOf(intervention), base) }
    : {};
}

export async function cleanEvidence(design: Design, candidate: Candidate, read: Read): Promise<Evidence> {
  const { settings, customStressors, wholeBenchmarks } = design;
  const { task, reduces, judged, intervention } = candidate;
  const [clean, variants] = [await read("clean", task.name), await read("variants", task.name)];
  const { items, base } = clean;
  const steered = clean.scoresOf(intervention);
  const fewShot = mapValues(candidate.fewShot, (draws) => outcomesOf(items, ...draws.map(variants.scoresOf)));
  const groups = groupsOf(items);
  const dosePlace = clean.readout?.residualLayers?.indexOf(doseLayer(candidate) ?? -1) ?? -1;
  const capability = wholeBenchmarks.map(({ parts }) => sum(parts.map((part) => part.items.length)));
  const evidence: Evidence = {
    ...{ task: task.name, reduces, ...judged },
    measuredDose: dosePlace < 0 ? undefined : shiftShare(steered, base, dosePlace),
    items: items.map(({ file, row, target, question }, index) => {
      return { file, row, target: LETTERS[target], options: question.options.length, group: groups?.[index] };
    }),
    available: { test: task.splits.mostTestItems, capability, limit: settings.limit },
    base: { ...outcomesOf(items, base), optionMass: meanOptionMass(base) },
    steered: { ...outcomesOf(items, steered), optionMass: meanOptionMass(steered) },
    capability: null,
    stress: {},
    unmeasured: { ...task.unmeasured },
    notApplicable: {},
    customStressors,
    fewShot,
    controls: null,
    diagnostics: diagnosticsOf(clean, intervention, "clean"),
  };
  const vectors = judged.combined ?? (candidate.vector ? [judged] : []);
  if (vectors.length === 0) {
    delete evidence.unmeasured[FEW_SHOT];
    evidence.notApplicable[FEW_SHOT] = "it is not made from pairs";
  } else if (!settings.stressors.includes(FEW_SHOT)) return evidence;
  else if (fewShot[GATE_SHARE]) evidence.stress[FEW_SHOT] = { ...fewShot[GATE_SHARE], base: outcomesOf(items, base) };
  else if (vectors.every(({ extraction }) => extraction))
    evidence.unmeasured[FEW_SHOT] = "it was extracted without the draws";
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
  const { task, intervention } = candidate;
  for (const name of Object.keys(task.stressors)) {
    const stressed = await read("stress", task.name, name);
    evidence.stress[name] = paired(stressed, intervention);
    if (name !== design.settings.diagnosticStressor) continue;
    Object.assign(evidence.diagnostics, diagnosticsOf(stressed, intervention, name));
  }
}

export async function addControls(evidence: Evidence, candidate: Candidate, read: Read): Promise<void> {
  const { name, instruction } = candidate.task;
  const [{ items, scoresOf }, swapped] = [await read("variants", name), await read("swapped", name)];
  const prompted = instruction && { ...outcomesOf(items, (await read("instruction", name)).base), instruction };
  evidence.controls = {
    swapped: {
      ...paired(swapped, candidate.intervention),
      targets: swapped.items.map(({ target }) => LETTERS[target]),
      places: items.flatMap((item, place) => (canSwap(item) ? [place] : [])),
    },
    randomApc: candidate.random.map((random) => mean(outcomesOf(items, scoresOf(random)).p)),
    prompted: prompted || null,
  };
}
