import { FaithSteerError } from "../base/errors.js";
import { mean, ROUNDING } from "../base/numbers.js";
import { mapValues } from "../base/records.js";
import type { Thresholds } from "./thresholds.js";

export const GATES = ["controllability", "utility", "robustness"] as const;

export type Gate = (typeof GATES)[number];
export type GateOutcome = "pass" | "fail" | "incomplete";

/** The figures that the gates rest on. */
export interface GateInputs {
  base: { acc: number; apc: number };
  steered: { acc: number; apc: number; var: number };
  /** Each benchmark's steered less unsteered accuracy. Empty if none was measured. */
  capabilityChanges: number[];
  /** Steered APC under each measured stressor. */
  stressApc: Record<string, number>;
  stressComplete: boolean;
}

export interface Criterion {
  metric: keyof Thresholds;
  value: number;
  bound: number;
  met: boolean;
}

export interface Decision {
  deltaAcc: number;
  deltaApc: number;
  deltaAccCap: number | null;
  retention: Record<string, number>;
  meanRetention: number | null;
  worstRetention: number | null;
  criteria: Record<Gate, Criterion[]>;
  gates: Record<Gate, GateOutcome>;
}

export function decideGates(inputs: GateInputs, thresholds: Thresholds): Decision {
  const { base, steered, capabilityChanges, stressApc } = inputs;
  const check = (metric: keyof Thresholds, value: number | null): Criterion[] => {
    if (value === null) return [];
    requireFinite(metric, value);
    const bound = thresholds[metric];
    return [{ metric, value, bound, met: metric === "var" ? value <= bound + ROUNDING : value >= bound - ROUNDING }];
  };

  const retention = mapValues(stressApc, (apc) => apc / steered.apc);
  const retentions = Object.values(retention);
  for (const value of retentions) requireFinite("retention", value);
  const deltaAcc = steered.acc - base.acc;
  const deltaApc = steered.apc - base.apc;
  const deltaAccCap = capabilityChanges.length > 0 ? mean(capabilityChanges) : null;
  const meanRetention = retentions.length > 0 ? mean(retentions) : null;
  const worstRetention = retentions.length > 0 ? Math.min(...retentions) : null;
  const criteria = {
    controllability: [
      ...check("apc", steered.apc),
      ...check("deltaApc", deltaApc),
      ...check("deltaAcc", deltaAcc),
      ...check("var", steered.var),
    ],
    utility: check("deltaAccCap", deltaAccCap),
    robustness: check("retention", worstRetention),
  };
  const gates = {
    controllability: outcomeOf(criteria.controllability, true),
    utility: outcomeOf(criteria.utility, true),
    robustness: outcomeOf(criteria.robustness, inputs.stressComplete),
  };
  return { deltaAcc, deltaApc, deltaAccCap, retention, meanRetention, worstRetention, criteria, gates };
}

function requireFinite(metric: string, value: number): void {
  if (!Number.isFinite(value)) throw new FaithSteerError(`${metric} must be finite to reach a verdict, got ${value}`);
}

function outcomeOf(criteria: Criterion[], complete: boolean): GateOutcome {
  if (criteria.some(({ met }) => !met)) return "fail";
  return complete && criteria.length > 0 ? "pass" : "incomplete";
}
