import type { Part, ReadoutName } from "../evidence/evidence.js";
import type { Gate, Verdict } from "../evidence/result.js";
import { GATE_NAMES, GATES } from "../evidence/result.js";
import type { Thresholds } from "../evidence/thresholds.js";
import { rulesOf } from "../readouts/parts.js";
import { nameGates } from "./flags.js";
import { decideGates } from "./gates.js";

export interface ExploredPoint
  extends Pick<
    Verdict,
    "method" | "layer" | "layers" | "alpha" | "deltaApc" | "deltaAcc" | "worstRetention" | "gates"
  > {
  /** A setting that was dropped early has fewer items than the others. */
  items: number;
  apc: number;
  var?: number;
  broken?: number;
  deltaAccCap: number | null;
  deltaSolved?: number;
  /** The largest harm that a criterion of Gate 2 measured, as a share of its items. */
  cost: number;
  /** It does more harm than calibration accepts. */
  isWrecked: boolean;
  /** It is an edit that needs a system prompt beside it. */
  needsPrompt?: boolean;
}

/** The settings that raced on one task's calibration items. */
export interface Exploration {
  task: string;
  /** That of the selected setting. */
  method: string;
  readout: ReadoutName;
  items: number;
  capabilityItems: number;
  /** The stressors that its Gate 3 lacks. */
  unmeasured: string[];
  points: ExploredPoint[];
  /** The place of the setting that was then run on the test split. */
  pick: number;
  /** That setting is at the edge of what was tried, in this respect. */
  edge?: "layer" | "strength";
}

// A score above this clears Gate 1, so more of it is worth little against any harm.
const AMPLE_SCORE = 0.9;
// An edit that works alone is simpler to ship.
const COST_OF_A_PROMPT = 0.1;

export function exploredPoint(part: Part, thresholds: Thresholds): ExploredPoint {
  const { method, layer, layers, alpha, systemPrompt } = part;
  const { summarise, harmOf } = rulesOf(part);
  const { criteria, gates } = decideGates(part, thresholds);
  const found = (metric: string): number | undefined => criteria.find((one) => one.metric === metric)?.value;
  const [base, steered] = [part.base, part.steered].map((own) => ({ ...own, ...summarise(own, part.base) }));
  const harms = criteria
    .filter(({ gate }) => gate === "utility")
    .map(({ value, isCeiling }) => (isCeiling ? value : -value));
  return {
    ...{
      method,
      layer,
      layers,
      alpha,
      items: part.items.length,
      apc: steered.apc,
      var: steered.var,
      broken: steered.broken,
    },
    ...{ deltaApc: steered.apc - base.apc, deltaAcc: found("deltaAcc"), deltaAccCap: found("deltaAccCap") ?? null },
    ...{
      deltaSolved: found("deltaSolved"),
      worstRetention: found("retention") ?? null,
      cost: Math.max(0, ...harms),
      gates,
    },
    isWrecked: (harmOf(steered, base) ?? 0) > 0,
    needsPrompt: (systemPrompt !== undefined && alpha !== null) || undefined,
  };
}

/**
 * The best first. That is the highest APC among the settings that fail no gate, or else among those that keep the
 * model's abilities. On a few written answers the gates are too noisy to rank by, so there the score is weighed against the cost.
 */
export function rankPoints<T>(settings: T[], pointOf: (setting: T) => ExploredPoint, areFew: boolean = false): T[] {
  const merit = ({ isWrecked, gates, apc, cost, needsPrompt }: ExploredPoint): number => {
    if (areFew) return Math.min(apc, AMPLE_SCORE) + apc / 10 - cost - (needsPrompt ? COST_OF_A_PROMPT : 0);
    const failsNone = GATES.every((gate) => gates[gate] !== "fail");
    return apc + (isWrecked ? 0 : 2 * (1 + Number(gates.utility !== "fail") + Number(failsNone)));
  };
  const merits = new Map(settings.map((setting) => [setting, merit(pointOf(setting))]));
  return settings.toSorted((a, b) => (merits.get(b) as number) - (merits.get(a) as number));
}

export function namePoint({ method, layer, layers, alpha }: ExploredPoint): string {
  return layer === null ? method : `${method}, ${layers ? "" : `layer ${layer}, `}α ${alpha}`;
}

/** How many settings pass the gates that were measured, and which one was selected. */
export function concludeExploration({ points, pick, items, capabilityItems, edge }: Exploration): string {
  const measured = GATES.filter((gate) => points.some(({ gates }) => gates[gate] !== "incomplete"));
  const passing = (gates: Gate[]): number =>
    points.filter((point) => !point.isWrecked && gates.every((gate) => point.gates[gate] === "pass")).length;
  const counts = measured.map((gate) => `${passing([gate])} pass ${GATE_NAMES[gate]}`).join(", ");
  const others = GATES.filter((gate) => !measured.includes(gate));
  const together =
    measured.length > 1 ? `, and ${passing(measured) || "none"} pass ${others.length > 0 ? "both" : "all three"}` : "";
  const upTo = points.some((point) => point.items < items) ? "up to " : "";
  return [
    `Of ${points.length} settings, on ${upTo}${items} calibration and ${capabilityItems} capability items, ${counts || "none could be judged"}${together}.`,
    others.length > 0 && `The search did not measure ${nameGates(others)} in full.`,
    `It selected ${namePoint(points[pick])}, which is judged on the test split.`,
    edge && `That ${edge} is at the edge of those tried, so a better one may lie beyond.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** One method's layers × strengths make a map. A race of methods does not. */
export function isMap({ points }: Exploration): boolean {
  return points.every(({ method, items }) => method === points[0].method && items === points[0].items);
}
