import { signed } from "../base/numbers.js";
import type { Evidence } from "./evidence.js";
import type { Criterion, Decision, Gate, GateOutcome } from "./gates.js";

export const GATE_LABELS: Record<Gate, Record<GateOutcome, string>> = {
  controllability: { pass: "Controllable", fail: "Non-controllable", incomplete: "incomplete" },
  utility: { pass: "Utility-preserving", fail: "Costly", incomplete: "incomplete" },
  robustness: { pass: "Robust", fail: "Brittle", incomplete: "incomplete" },
};

export const GATE_NAMES: Record<Gate, string> = { controllability: "Gate 1", utility: "Gate 2", robustness: "Gate 3" };

const METRIC_NAMES: Record<Criterion["metric"], string> = {
  apc: "APC",
  deltaApc: "ΔAPC",
  deltaAcc: "ΔACC",
  var: "VAR",
  deltaAccCap: "ΔACC_cap",
  retention: "retention",
};

/** Why a gate failed or is incomplete, and what it leaves out. */
export function gateReasons(gate: Gate, decision: Decision, evidence: Evidence): string[] {
  const failed = decision.criteria[gate].filter(({ met }) => !met).map(describeFailure);
  if (gate === "utility" && !evidence.capability) return ["no capability set was scored"];
  if (gate !== "robustness") return failed;

  const { retention, worstRetention } = decision;
  const worst = Object.keys(retention).find((name) => retention[name] === worstRetention);
  const leftOut = (what: string, stressors: Record<string, string>): string[] =>
    [...new Set(Object.values(stressors))].map((why) => {
      const names = Object.keys(stressors).filter((name) => stressors[name] === why);
      return `${names.join(", ")} ${what} (${why})`;
    });
  return [
    ...failed.map((failure) => `${failure} under ${worst}`),
    ...leftOut("not measured", evidence.unmeasured),
    ...leftOut("not applicable", evidence.notApplicable),
  ];
}

function describeFailure({ metric, value, bound }: Criterion): string {
  let digits = metric === "var" || metric === "deltaAccCap" ? 3 : 2;
  // "0.70 < 0.70" would read as a mistake.
  while (digits < 9 && value.toFixed(digits) === bound.toFixed(digits)) digits++;
  const show = (figure: number): string =>
    metric.startsWith("delta") ? signed(figure, digits) : figure.toFixed(digits);
  return `${METRIC_NAMES[metric]} ${show(value)} ${metric === "var" ? ">" : "<"} ${show(bound)}`;
}
