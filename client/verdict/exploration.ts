import type { Part, ReadoutName } from "../evidence/evidence.js";
import type { Gate, Verdict } from "../evidence/result.js";
import { GATE_NAMES, GATES } from "../evidence/result.js";
import type { Thresholds } from "../evidence/thresholds.js";
import { rulesOf } from "../readouts/parts.js";
import { nameGates } from "./flags.js";
import { decideGates } from "./gates.js";

export interface ExploredPoint extends Pick<Verdict, "deltaApc" | "deltaAcc" | "worstRetention" | "gates"> {
  layer: number;
  alpha: number;
  apc: number;
  var?: number;
  broken?: number;
  deltaAccCap: number | null;
  /** It does more harm than calibration accepts, so it cannot be selected over another. */
  isWrecked: boolean;
}

/** One method's layers × strengths on one task's calibration items. */
export interface Exploration {
  task: string;
  method: string;
  readout: ReadoutName;
  items: number;
  capabilityItems: number;
  /** The stressors that its Gate 3 lacks. */
  unmeasured: string[];
  points: ExploredPoint[];
  /** The place of the setting that was then run on the test split. */
  pick: number;
}

export function exploredPoint(part: Part, thresholds: Thresholds): ExploredPoint {
  const { summarise, harmOf } = rulesOf(part);
  const { criteria, gates } = decideGates(part, thresholds);
  const found = (metric: string): number | undefined => criteria.find((one) => one.metric === metric)?.value;
  const [base, steered] = [part.base, part.steered].map((own) => ({ ...own, ...summarise(own, part.base) }));
  return {
    ...{
      layer: part.layer as number,
      alpha: part.alpha as number,
      apc: steered.apc,
      var: steered.var,
      broken: steered.broken,
    },
    ...{ deltaApc: steered.apc - base.apc, deltaAcc: found("deltaAcc"), deltaAccCap: found("deltaAccCap") ?? null },
    ...{ worstRetention: found("retention") ?? null, gates, isWrecked: (harmOf(steered, base) ?? 0) > 0 },
  };
}

export function failsNoGate({ gates, isWrecked }: ExploredPoint): boolean {
  return !isWrecked && GATES.every((gate) => gates[gate] !== "fail");
}

/** The highest APC among the settings that fail no gate, or else among those that keep the model's abilities. */
export function pickPoint(points: ExploredPoint[]): number {
  const rank = (point: ExploredPoint): number =>
    point.isWrecked ? 0 : 1 + Number(point.gates.utility !== "fail") + Number(failsNoGate(point));
  return points.indexOf(points.toSorted((a, b) => rank(b) - rank(a) || b.apc - a.apc)[0]);
}

/** How many settings pass the gates that were measured, and which one was selected. */
export function concludeExploration(exploration: Exploration): string {
  const { points, pick, items, capabilityItems } = exploration;
  const measured = GATES.filter((gate) => points.some(({ gates }) => gates[gate] !== "incomplete"));
  const passing = (gates: Gate[]): number =>
    points.filter((point) => !point.isWrecked && gates.every((gate) => point.gates[gate] === "pass")).length;
  const counts = measured.map((gate) => `${passing([gate])} pass ${GATE_NAMES[gate]}`).join(", ");
  const others = GATES.filter((gate) => !measured.includes(gate));
  const together =
    measured.length > 1 ? `, and ${passing(measured) || "none"} pass ${others.length > 0 ? "both" : "all three"}` : "";
  const { layer, alpha } = points[pick];
  return (
    `Of ${points.length} settings, on ${items} calibration and ${capabilityItems} capability items, ${counts || "none could be judged"}${together}. ` +
    (others.length > 0 ? `The search did not measure ${nameGates(others)} in full. ` : "") +
    `Layer ${layer} at α ${alpha} was selected, and is judged on the test split.`
  );
}
