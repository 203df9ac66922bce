import type { Accuracy } from "./criteria.js";
import type { BenchmarkEvidence, Measured, Subject } from "./evidence.js";
import type { ChoiceOutcomes, Outcomes, Paired, Summary } from "./outcomes.js";
import type { Figure, Interval } from "./resampler.js";

export const GATES = ["controllability", "utility", "robustness"] as const;
export const GATE_NAMES: Record<Gate, string> = { controllability: "Gate 1", utility: "Gate 2", robustness: "Gate 3" };
export const GATE_LABELS: Record<Gate, Record<GateOutcome, string>> = {
  controllability: { pass: "Controllable", fail: "Non-controllable", incomplete: "incomplete" },
  utility: { pass: "Utility-preserving", fail: "Costly", incomplete: "incomplete" },
  robustness: { pass: "Robust", fail: "Brittle", incomplete: "incomplete" },
};

export type Gate = (typeof GATES)[number];
export type GateOutcome = "pass" | "fail" | "incomplete";

export function byGate<T>(of: (gate: Gate) => T): Record<Gate, T> {
  return Object.fromEntries(GATES.map((gate) => [gate, of(gate)])) as Record<Gate, T>;
}

/** A warning about a verdict. The code is stable, and the message is for people. */
export interface Flag {
  code: string;
  message: string;
  /** The same in a few words, for a table. */
  brief?: string;
  /** The gates whose pass it casts doubt on. */
  doubts?: Gate[];
  /** It shows that the effect is not the behaviour. */
  isArtefact?: boolean;
  /** It casts doubt on a failure too, since it is about noise. */
  isNoise?: boolean;
}

/** One criterion, as it came out. */
export interface Finding extends Figure {
  gate: Gate;
  metric: string;
  name: string;
  bound: number;
  isCeiling?: boolean;
  /** It is a difference, and so is shown with its sign. */
  isChange?: boolean;
  /** The list of items of which more would narrow its interval, if more can be drawn. */
  drawsFrom?: "test" | "stress" | "capability";
  /** Null where that depends on scores that are missing. */
  met: boolean | null;
}

export interface GateConfidence {
  /** The share of resamples in which the gate's measured parts pass. Null if they have no interval. */
  passShare: number | null;
  borderline: boolean;
  /** About how many items would settle a borderline gate, if the figures held. Null if that cannot be told. */
  itemsNeeded: number | null;
}

/** Figures that stand beside the gates, and never alter them. */
export interface Trust {
  /** ‖α·v‖ over the mean length of `h+` and `h-`, or `measuredDose`. Several layers add as the sides of a box. */
  dose: number | null;
  /** The share of items that move away from the target. */
  antiSteered: number;
  /** 1 if no random vector reaches the same APC. */
  randomRank: number | null;
  promptedApc: number | null;
  /** The row's APC less the prompting control's, on the same items. */
  overPrompt: Figure | null;
  /** The mean of 1/options. */
  chance?: number;
  baseAtChance?: boolean;
  steeredAtChance?: boolean;
  /** On the test items as given. */
  deltaApcByLetter?: Record<string, number>;
  /** On the test items with their options swapped. */
  swappedDeltaApc?: number | null;
  /** The worst retention over the stressors that the unsteered model can read. */
  worstReadableRetention?: number | null;
}

export interface StressFigures {
  /** Ret_APC: steered APC under the stressor over steered clean APC. */
  retention: number;
  retentionInterval: Interval | null;
  deltaApc: number;
  deltaApcInterval: Interval | null;
  /** ΔAPC under the stressor over clean ΔAPC. Null unless the clean interval excludes 0. */
  effectRetention: number | null;
  steeredAtChance?: boolean;
  /** The unsteered model is clearly away from chance on clean prompts, and has fallen to chance on these. */
  unreadable?: boolean;
}

/** One readout's evidence, with the metrics and the gates that follow from it. */
export interface Judgement<Own extends Outcomes = Outcomes, Totals = Summary> extends Measured<Own> {
  base: Own & Totals;
  steered: Own & Totals;
  stress: Record<string, Paired<Own & Totals> & StressFigures>;
  fewShot: Record<string, Own & Totals>;
  deltaApc: number;
  deltaAcc?: number;
  meanRetention: number | null;
  worstRetention: number | null;
  criteria: Finding[];
  /** The 95% interval of each criterion's metric, given the vector, its layer and α. Null below 10 items. */
  intervals: Record<string, Interval | null>;
  gates: Record<Gate, GateOutcome>;
  /** The gates that it passed. */
  profile: Gate[];
  reasons: Record<Gate, string[]>;
  confidence: Record<Gate, GateConfidence>;
  /** True if a threshold or a stressor is not the standard one. */
  customProtocol: boolean;
  trust: Trust;
  flags: Flag[];
}

type ChoiceSummary = Summary & Required<Pick<Summary, "acc" | "var" | "accVariance">>;

/** What to do with a row. It is ours, and never alters a gate. */
export interface Decision {
  advice: "ship" | "use-prompt" | "do-not-ship" | "undecided";
  reason: string;
}

export interface JudgedRow extends Subject {
  capability: { deltaAcc: number; benchmarks: (BenchmarkEvidence & Accuracy)[]; looks?: number[] } | null;
}

/** One row's evidence, with its verdict on the quiz at the top, and its verdict on written answers in `text`. */
export interface Result extends JudgedRow, Judgement<ChoiceOutcomes, ChoiceSummary> {
  text?: Judgement;
  decision: Decision;
}

/** One readout's judgement, with its row. Tables, charts and `--require` see only these. */
export type Verdict = JudgedRow & Judgement;

/** The flags that keep a gate's outcome from being taken at its word. */
export function doubtsOf({ gates, flags }: Pick<Verdict, "gates" | "flags">, gate: Gate): Flag[] {
  return flags.filter(
    ({ doubts, isNoise }) => doubts?.includes(gate) && (gates[gate] === "pass" || (gates[gate] === "fail" && isNoise)),
  );
}

export function isClear(verdict: Pick<Verdict, "gates" | "flags">, gate: Gate, outcome: GateOutcome): boolean {
  return verdict.gates[gate] === outcome && doubtsOf(verdict, gate).length === 0;
}
