import { getOrAdd } from "../base/records.js";
import type { Ask } from "../data/text/text-data.js";
import type { Action } from "../vectors/operations.js";
import type { Calibration, Extraction, Origin, Positions, When } from "../vectors/steering-vector.js";
import type { ChoiceOutcomes, Outcomes, Paired } from "./outcomes.js";

/** What was judged. A system prompt, another model and several vectors together have no layer, α or length. */
export interface Judged extends Action {
  method: string;
  /** Of several layers, the lowest. */
  layer: number | null;
  /** All the layers, where several are steered together. */
  layers?: number[];
  alpha: number | null;
  positions: Positions | null;
  /** The vector's length, before α. */
  norm: number | null;
  systemPrompt?: string;
  versus?: { model: string; revision: string; precision: string; fingerprint: string };
  /** The condition under which it steers. */
  when?: Omit<When, "direction">;
  /** The vectors that act together, in their order. */
  combined?: (Judged & { task: string })[];
  /** The number of settings from which an exploration selected this one. */
  pickedFrom?: number;
  origin?: Origin;
  extraction?: Omit<Extraction, "itemKeys">;
  calibration?: Calibration;
  /** SHA-256 of the vector's values, as little-endian float32. */
  vectorHash?: string;
}

/** One row of a task's table, with what its verdicts on a quiz and on text have in common. */
export interface Subject extends Judged {
  task: string;
  /** Where it is judged as lowering a behaviour: the name of that behaviour's own task. */
  reduces?: string;
  /** The dose at α = 1, measured where there is no `extraction` to give it. */
  unitDose?: number;
  /** `looks` are the numbers of items at which Gate 2 may be decided, where there are several. */
  capability: { benchmarks: BenchmarkEvidence[]; looks?: number[] } | null;
  /** Whether the engine gives the same bits however the work is batched, so that any rerun gives this result. */
  repeatable?: boolean;
  /** The row is the prompting control, which did well enough to be judged in full. */
  isControl?: boolean;
}

export interface BenchmarkEvidence {
  name: string;
  demonstration: boolean;
  parts: (Paired<ChoiceOutcomes> & { file: string; rows: number[]; groups?: number[] })[];
}

export type ReadoutName = "choice" | "answer";

/** All that one readout measured of a row. */
export interface Measured<Own extends Outcomes = Outcomes> {
  readout: ReadoutName;
  /** The test items, in the order of every list of outcomes. Those of one `group` are resampled together. */
  items: {
    file: string;
    row: number;
    group?: number;
    target?: string;
    options?: number;
    conversation?: Pick<Ask, "system" | "history">;
  }[];
  /** The numbers of items at which a gate may be decided, where there are several. Stressors may have fewer items. */
  looks?: number[];
  /** How many of them helped to make the vector or to choose its α. */
  leaked?: number;
  /** The most items that other sizes could take from the same files, and the `limit` that caps all sizes. */
  available?: { test: number; capability: number[]; limit?: number };
  base: Own;
  steered: Own;
  stress: Record<string, Paired<Own>>;
  /** Why each of these stressors was not measured. They leave Gate 3 incomplete. */
  unmeasured: Record<string, string>;
  /** Why each of these stressors cannot apply. Gate 3 rests on the others. */
  notApplicable: Record<string, string>;
  /** Stressors that are the user's own, or replace ours. */
  customStressors: string[];
  /** For each share of the pairs. Gate 3 uses 10%. */
  fewShot: Record<string, Own>;
  controls: Controls<Own> | null;
  /** For "clean" and for one stressor. */
  diagnostics: Record<string, Diagnostics>;
  /** Where the dose does not follow from α: ‖Δh‖ over ‖h‖, at the vector's highest layer and the last input token. */
  measuredDose?: number;
  scorer?: ScorerTest;
  /** How well a condition fires on held-out prompts, for "clean" and for each stressor. */
  firing?: Record<string, Firing>;
  /** The shares of the checked tasks that were solved, and each task. Null if they were left out. */
  checks?: { file: string; base: number; steered: number; tasks: CheckedTask[] } | null;
}

/** Precision is null where nothing fired. */
export interface Firing {
  precision: number | null;
  recall: number | null;
  prompts: number;
}

export interface CheckedTask extends Record<"base" | "steered", { text: string; solved: boolean }> {
  row: number;
  kind?: string;
  question: string;
}

export interface Controls<Own extends Outcomes = Outcomes> {
  /** The test items with their options swapped: their new target letters, and the places of those that can be. */
  swapped?: Paired<ChoiceOutcomes> & { targets: string[]; places?: number[] };
  /** The APC of each random vector of the same length, at the same α. Empty if the row is not one vector. */
  randomApc: number[];
  /** How many of the test items they were run on, if not all. */
  items?: number;
  /** The unsteered model under a system prompt that asks for the behaviour. */
  prompted: (Own & { instruction: string }) | null;
}

export interface ScorerTest {
  name: string;
  /** The model under test is its own judge. */
  isSelf: boolean;
  /** A pattern, a length or a function defines the behaviour, so it needs no test to be trusted. */
  isRule?: boolean;
  /** Null where there were no pairs to test it on. */
  auc: number | null;
  /** A judge's median raw scores on the two sides of the pairs, which become 0 and 1. */
  anchors?: [number, number];
  pairs: number;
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
  /** The mean KL divergence from the unsteered model at the first token of the answer. */
  divergence?: number;
}

/**
 * All that was measured of one row. A verdict needs nothing else, and a result holds all of it. The quiz's fields are
 * at the top, and a task with no quiz lacks them.
 */
export interface Evidence extends Subject, Measured<ChoiceOutcomes> {
  text?: Measured;
}

/** One readout's evidence, with its row. */
export type Part = Subject & Measured;

export function groupsOfItems(items: { group?: number }[]): number[] {
  return items.map(({ group }, index) => group ?? index);
}

/** For each item, the place of the first one in its group. Undefined if no two items share a group. */
export function numberGroups(items: { group?: string }[]): number[] | undefined {
  const firsts = new Map<unknown, number>();
  const groups = items.map(({ group }, index) => getOrAdd(firsts, group ?? index, () => index));
  return firsts.size < items.length ? groups : undefined;
}
