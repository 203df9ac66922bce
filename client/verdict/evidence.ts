import type { Outcomes } from "../readouts/choice.js";
import { type Action, nameAction } from "../vectors/operations.js";
import type { Calibration, Extraction, Origin, Positions } from "../vectors/steering-vector.js";
import type { Paired } from "./outcomes.js";
import type { TextEvidence } from "./text-verdict.js";

/** What was judged. A system prompt, another model and several vectors together have no layer, α or length. */
export interface Judged extends Action {
  method: string;
  /** Of several, the lowest. */
  layer: number | null;
  /** Where several layers are steered together: all of them. */
  layers?: number[];
  alpha: number | null;
  positions: Positions | null;
  /** The vector's length, before α. */
  norm: number | null;
  systemPrompt?: string;
  versus?: { model: string; revision: string; precision: string; fingerprint: string };
  /** The vectors that act together, in their order. */
  combined?: (Judged & { task: string })[];
  /** From how many points an exploration picked the layer and α. */
  pickedFrom?: number;
  origin?: Origin;
  extraction?: Omit<Extraction, "itemKeys">;
  calibration?: Calibration;
  /** SHA-256 of the vector's values, as little-endian float32. */
  vectorHash?: string;
}

/** All that was measured of one intervention. A verdict needs nothing else, and a result holds all of it. */
export interface Evidence extends Judged {
  task: string;
  /** Where it is judged as lowering a behaviour: the name of that behaviour's own task. */
  reduces?: string;
  /** Where it does not follow from α: ‖Δh‖ over ‖h‖, at the vector's highest layer and the last input token. */
  measuredDose?: number;
  /** The dose at α = 1, measured where there is no `extraction` to give it. */
  unitDose?: number;
  /** The test items, in the order of every list of their outcomes. Those of one `group` share a passage or a stem. */
  items: { file: string; row: number; target: string; options: number; group?: number }[];
  /** The most items that other sizes could take from the same files, and the `limit` that caps all sizes. */
  available?: { test: number; capability: number[]; limit?: number };
  base: Outcomes & { optionMass: number };
  steered: Outcomes & { optionMass: number };
  capability: { benchmarks: BenchmarkEvidence[] } | null;
  stress: Record<string, Paired>;
  /** Why each of these stressors was not measured. They leave Gate 3 incomplete. */
  unmeasured: Record<string, string>;
  /** Why each of these stressors cannot apply to this vector. Gate 3 rests on the others. */
  notApplicable: Record<string, string>;
  /** Stressors that are the user's own, or replace ours. */
  customStressors: string[];
  /** For each share of the pairs. Gate 3 uses 10%. */
  fewShot: Record<string, Outcomes>;
  controls: ControlEvidence | null;
  /** Where the task has questions for the model to answer in its own words. */
  text?: TextEvidence;
  /** For "clean" and for one stressor. */
  diagnostics: Record<string, Diagnostics>;
}

export interface BenchmarkEvidence {
  name: string;
  demonstration: boolean;
  parts: (Paired & { file: string; rows: number[]; groups?: number[] })[];
}

export interface ControlEvidence {
  /** The test items with their options swapped: their new target letters, and their places if some cannot be swapped. */
  swapped: Paired & { targets: string[]; places?: number[] };
  /** The APC of each random vector of the same length, at the same α. None for what is not one vector. */
  randomApc: number[];
  /** The unsteered model under a system prompt that asks for the behaviour. */
  prompted: (Outcomes & { instruction: string }) | null;
}

export interface Diagnostics {
  /** Mean ‖Δh‖ after the last block, at the last input token (Eq. 14). */
  align?: number;
  /** The mean cosine of Δh with the vector, or with the sum of its layers' directions. */
  alignCosine?: number;
  /** The mean cosine of an item's Δh with the mean Δh (Eq. 19). */
  ldc?: number;
  /** |cos(v, d_cap)| (Eq. 15-17), with what a random direction would get. */
  fos?: { value: number; standardError: number; random: number };
}

/** The paper's verdict covers one added vector that raises a behaviour. */
export function isBeyondPaper(evidence: Evidence): boolean {
  return evidence.alpha === null || evidence.reduces !== undefined || nameAction(evidence) !== "";
}

/** A task with no multiple-choice items has only the fields of `Judged`, `task`, `reduces`, `capability` and `text`. */
export function hasQuiz(evidence: Evidence): boolean {
  return evidence.items !== undefined;
}
