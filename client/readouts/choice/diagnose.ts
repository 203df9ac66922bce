import { cosine, difference, meanVector, norm } from "../../base/algebra.js";
import { mean } from "../../base/numbers.js";
import type { Diagnostics, Measured } from "../../evidence/evidence.js";
import type { Edit } from "../../interventions/intervention.js";
import { UNSTEERED } from "../../interventions/intervention.js";
import { layersOf, splitByLayer } from "../../vectors/layers.js";
import { nameAction } from "../../vectors/operations.js";
import { SAME_STEM_STRESSOR } from "../../wordings/stressors.js";
import type { Lab, Tested, Trial } from "../readout.js";
import { measureFos } from "./fos.js";
import { readLabels } from "./read-choices.js";

/** Align, LDC and FOS, clean and under one stressor, and the dose where it does not follow from α. */
export async function diagnose(lab: Lab, row: Tested): Promise<Pick<Measured, "diagnostics" | "measuredDose">> {
  const { trial, task, vector, stressors } = row;
  const [{ edits }] = trial.draws;
  if (edits.length === 0) return { diagnostics: {} };
  const { diagnosticStressor: name, diagnostics: withFos } = lab.settings;
  const stressed = name in stressors && {
    ...{ ...trial, phase: lab.phase(task, name), wording: { name, word: stressors[name] } },
    cacheGroup: name === SAME_STEM_STRESSOR ? trial.cacheGroup : undefined,
  };
  const shiftAt = async (own: Trial, layer: number): Promise<{ base: Float32Array[]; shifts: Float64Array[] }> => {
    const read = await readLabels(lab, { ...own, draws: [UNSTEERED, ...own.draws] }, [`${layer}`]);
    const [base, steered] = read.map((values) => values<Float32Array>(`${layer}`));
    return { base, shifts: steered.map((residual, index) => difference(residual, base[index])) };
  };
  const diagnoseOn = async ([condition, own]: [string, Trial]): Promise<[string, Diagnostics]> => {
    const [{ shifts }, fos] = await Promise.all([
      shiftAt(own, lab.model.info.layerCount - 1),
      withFos && vector && !vector.lowRank ? measureFos(lab, vector, row.capability, own.wording) : undefined,
    ]);
    return [condition, { ...shiftDiagnostics(edits, shifts), ...(fos && { fos }) }];
  };
  const [diagnostics, dosed] = await Promise.all([
    Promise.all(Object.entries({ clean: trial, ...(stressed && { [name]: stressed }) }).map(diagnoseOn)),
    vector && nameAction(vector) ? shiftAt(trial, layersOf(vector).at(-1) as number) : undefined,
  ]);
  const measuredDose = dosed && mean(dosed.shifts.map(norm)) / mean(dosed.base.map(norm));
  return { diagnostics: Object.fromEntries(diagnostics), measuredDose };
}

/** Align and LDC, from how far steering moved the residual of each prompt. */
function shiftDiagnostics(edits: Edit[], shifts: Float64Array[]): Diagnostics {
  const meanShift = meanVector(shifts);
  // The way that the shift would point, if the blocks in between passed it on unchanged.
  const direction = meanVector(edits.flatMap(splitByLayer).map(({ values }) => values.subarray(0, meanShift.length)));
  return {
    align: mean(shifts.map(norm)),
    alignCosine: mean(shifts.map((shift) => cosine(shift, direction))),
    ldc: mean(shifts.map((shift) => cosine(shift, meanShift))),
  };
}
