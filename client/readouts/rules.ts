import type { Criterion } from "../evidence/criteria.js";
import type { Measured, Part } from "../evidence/evidence.js";
import type { Outcomes, Summary } from "../evidence/outcomes.js";
import type { Resamples } from "../evidence/resampler.js";
import type { Flag, Gate, StressFigures, Trust, Verdict } from "../evidence/result.js";
import type { Thresholds } from "../evidence/thresholds.js";
import type { CalibrationPoint } from "../vectors/steering-vector.js";

export type Draft = Omit<Verdict, "flags">;

export interface FlagRule extends Omit<Flag, "code" | "message"> {
  /** Gives the message if the flag applies. */
  raise(verdict: Draft, thresholds: Thresholds): string | false | undefined;
}

/** How one readout's outcomes are judged. None of it needs a model. */
export interface Rules {
  /** What a reader is shown: the name of the mean of `p`, of its change, and of the items. */
  names: { level: string; change: string; items: string; suffix: string };
  /** The names of its gates for `--require` are this and the gate's number. */
  gatePrefix: string;
  /** The events about its gates have this field. */
  onText?: true;
  criteria: Criterion[];
  /**
   * The items are resampled with one more, whose score is missing. Resampling alone cannot show a score below any that
   * was seen, so on 20 scores near 0 and 1 it passes falsely up to 9% of the time.
   */
  hasUnseen?: boolean;
  summarise(outcomes: Outcomes, base: Outcomes, isLowering?: boolean): Summary;
  /** What Gate 2 lacks, beside the capability set. */
  lacks?(measured: Measured): string | undefined;
  /** How far a strength is past the most damage that calibration accepts. Undefined until that is measured. */
  harmOf(point: Omit<CalibrationPoint, "alpha">, unsteered: Omit<CalibrationPoint, "alpha">): number | undefined;
  /** What a harmed model does, for a reader. */
  harm: string;
  /** Why no gate can be judged at all. */
  distrust?(measured: Measured): string | undefined;
  /** Its own figures beside the gates. */
  trust?(part: Part, resamples: Resamples): { trust: Partial<Trust>; stress: Record<string, Partial<StressFigures>> };
  /** By code, the gravest first. */
  flags: Record<string, FlagRule>;
}

/** A flaw in the effect casts doubt on the gates that measure the effect. */
export const EFFECT_GATES: Gate[] = ["controllability", "robustness"];

export const percent = (share: number): string => `${Math.round(100 * share)}%`;
