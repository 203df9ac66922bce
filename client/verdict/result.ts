import type { Outcomes } from "../readouts/choice.js";
import type { BenchmarkEvidence, Evidence } from "./evidence.js";
import type { Decision, Gate } from "./gates.js";
import type { Paired, Summary } from "./outcomes.js";
import type { Interval } from "./resampler.js";
import type { TextVerdict } from "./text-verdict.js";
import type { StressTrust, Trust } from "./trust.js";
import type { Uncertainty } from "./uncertainty.js";

/** A warning about a result. The code is stable, and the message is for people. */
export interface Flag {
  code: string;
  message: string;
}

export interface StressResult extends Paired, Summary, StressTrust {
  base: Outcomes & Summary;
  /** Ret_APC: steered APC under the stressor over steered clean APC. */
  retention: number;
  retentionInterval: Interval | null;
}

/** One vector's evidence, with the metrics and the verdict that follow from it. */
export interface Result
  extends Evidence,
    Pick<Decision, "deltaAcc" | "deltaApc" | "meanRetention" | "worstRetention" | "gates">,
    Pick<Uncertainty, "intervals" | "confidence"> {
  base: Evidence["base"] & Summary;
  steered: Evidence["steered"] & Summary;
  capability: {
    deltaAcc: number;
    benchmarks: (BenchmarkEvidence & { baseAcc: number; acc: number; deltaAcc: number })[];
  } | null;
  stress: Record<string, StressResult>;
  fewShot: Record<string, Outcomes & Summary>;
  /** The gates that it passed. */
  profile: Gate[];
  reasons: Record<Gate, string[]>;
  /** True if a threshold or a stressor is not the standard one. */
  customProtocol: boolean;
  trust: Trust;
  flags: Flag[];
  text?: TextVerdict;
}
