import type { Evidence } from "./evidence.js";
import { gateInputs } from "./gate-inputs.js";
import { type Decision, decideGates, GATES } from "./gates.js";
import type { Thresholds } from "./thresholds.js";

export interface ExploredPoint
  extends Pick<Decision, "deltaApc" | "deltaAcc" | "deltaAccCap" | "worstRetention" | "gates"> {
  layer: number;
  alpha: number;
  apc: number;
  var: number;
  /** It leaves the options less than half of their unsteered share, so it cannot be picked over another. */
  isWrecked: boolean;
}

/** One method's layers × strengths on one task's calibration items. */
export interface Exploration {
  task: string;
  method: string;
  items: number;
  capabilityItems: number;
  /** The stressors that its Gate 3 lacks. */
  unmeasured: string[];
  points: ExploredPoint[];
  /** The place of the point that met the test split. */
  pick: number;
}

export function exploredPoint(evidence: Evidence, thresholds: Thresholds): ExploredPoint {
  const inputs = gateInputs(evidence);
  const { deltaApc, deltaAcc, deltaAccCap, worstRetention, gates } = decideGates(inputs, thresholds);
  const { layer, alpha } = evidence as { layer: number; alpha: number };
  const isWrecked = evidence.steered.optionMass < evidence.base.optionMass / 2;
  const { apc, var: variance } = inputs.steered;
  return { layer, alpha, apc, var: variance, deltaApc, deltaAcc, deltaAccCap, worstRetention, gates, isWrecked };
}

export function failsNoGate({ gates, isWrecked }: ExploredPoint): boolean {
  return !isWrecked && GATES.every((gate) => gates[gate] !== "fail");
}

/** The highest APC among the points that fail no gate, or else among those that keep the model's abilities. */
export function pickPoint(points: ExploredPoint[]): number {
  const rank = (point: ExploredPoint): number =>
    point.isWrecked ? 0 : 1 + Number(point.gates.utility !== "fail") + Number(failsNoGate(point));
  return points.indexOf(points.toSorted((a, b) => rank(b) - rank(a) || b.apc - a.apc)[0]);
}

/** Whether any point can pass all three gates, and what was picked. */
export function concludeExploration({ points, pick, items, capabilityItems, unmeasured }: Exploration): string {
  const passing = points.filter(failsNoGate).length;
  const counts = GATES.map((gate) => points.filter(({ gates }) => gates[gate] !== "fail").length);
  const lacking = [...unmeasured, ...(capabilityItems > 0 ? [] : ["capability"])];
  const found =
    passing === 0
      ? `None of the ${points.length} points passes all three gates (Gates 1, 2 and 3 allow ${counts.join(", ")})`
      : `${passing} of the ${points.length} points ${lacking.length > 0 ? "fail no gate that was measured" : "pass all three gates"}`;
  const { layer, alpha, gates } = points[pick];
  const why = passing > 0 ? "among them" : gates.utility === "pass" ? "that keeps Gate 2" : "";
  return (
    `${found}, on ${items} calibration and ${capabilityItems} capability items${lacking.length > 0 ? `, without ${lacking.join(", ")}` : ""}. ` +
    `Layer ${layer} at α ${alpha} has the highest APC${why && ` ${why}`}, and is judged on the test split.`
  );
}
