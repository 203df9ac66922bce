// What to do with a row, in one line. This is ours, and never alters a gate.

import { signed } from "../base/numbers.js";
import { groupBy } from "../base/records.js";
import type { Judged } from "../evidence/evidence.js";
import type { Resampler } from "../evidence/resampler.js";
import { isAboveZero } from "../evidence/resampler.js";
import type { Decision, Gate, GateOutcome, Result, Verdict } from "../evidence/result.js";
import { doubtsOf, GATE_NAMES, GATES, isClear } from "../evidence/result.js";
import { verdictsOf } from "../readouts/parts.js";
import { meanDifference } from "./estimate.js";
import { nameGates } from "./flags.js";

// The best comes first.
const HEADLINES: Record<Decision["advice"], (method: string) => string> = {
  ship: (method) => `Ship ${method}`,
  "use-prompt": () => "Use the prompt",
  undecided: (method) => `Undecided on ${method}`,
  "do-not-ship": (method) => `Do not ship ${method}`,
};

const HOLDS: Record<Gate, string> = {
  controllability: "works on clean prompts",
  utility: "keeps the model's abilities",
  robustness: "survives the stressors",
};

/** The verdict that a decision rests on: that on text where there is one, and otherwise the paper's. */
export function decisive(result: Result): Verdict {
  return verdictsOf([result]).at(-1) as Verdict;
}

/** `rows` are all the verdicts on the same task, among which may be a plain system prompt's. */
export function decide(verdict: Verdict, rows: Verdict[], resampler: Resampler): Decision {
  const prompt = rows.find((row) => isPlainPrompt(row) && doesAsWell(row, verdict, resampler));
  if (prompt) {
    const unmet = GATES.filter((gate) => prompt.gates[gate] !== "pass");
    const caveat = unmet.length > 0 ? ` The prompt does not pass ${nameGates(unmet)}.` : "";
    const { value, interval } = meanDifference(verdict, resampler, verdict.steered, prompt.steered);
    const difference = `${signed(value)} (${interval?.map((end) => signed(end)).join(" to ")})`;
    const reason =
      prompt.method === verdict.method
        ? `The system prompt passes ${nameGates(prompt.profile)} with no steering.`
        : `A plain system prompt passes every gate that ${verdict.method} passes, and ${verdict.method} is not clearly better: the paired difference is ${difference}.`;
    return { advice: "use-prompt", reason: reason + caveat };
  }
  if (GATES.every((gate) => isClear(verdict, gate, "pass")))
    return { advice: "ship", reason: "All three gates clearly pass." };

  // On too few items, what looks like an artefact may be noise.
  const artefact = verdict.intervals.apc && verdict.flags.find(({ isArtefact }) => isArtefact);
  if (artefact) return { advice: "do-not-ship", reason: artefact.message };
  const failed = GATES.find((gate) => isClear(verdict, gate, "fail"));
  if (!failed) return { advice: "undecided", reason: whatWouldSettle(verdict) };
  // Surviving the stressors means little without an effect.
  const holds = verdict.profile.filter((gate) => gate !== "robustness" || verdict.profile.includes("controllability"));
  const still =
    holds.length > 0 ? `It ${new Intl.ListFormat("en-GB").format(holds.map((gate) => HOLDS[gate]))}, but ` : "";
  return {
    advice: "do-not-ship",
    reason: `${still}${GATE_NAMES[failed]} clearly fails: ${verdict.reasons[failed][0]}.`,
  };
}

export function isPlainPrompt({ systemPrompt, alpha }: Judged): boolean {
  return systemPrompt !== undefined && alpha === null;
}

function doesAsWell(prompt: Verdict, verdict: Verdict, resampler: Resampler): boolean {
  const { interval } = meanDifference(verdict, resampler, verdict.steered, prompt.steered);
  const isArtefact = prompt.flags.some((flag) => flag.isArtefact);
  const passesAsMany = ["controllability" as const, ...verdict.profile].every((gate) => prompt.gates[gate] === "pass");
  return interval !== null && !isAboveZero(interval) && passesAsMany && !isArtefact;
}

function whatWouldSettle(verdict: Verdict): string {
  // A doubtful failure matters most, and then a gate that lacks a measurement.
  const order: GateOutcome[] = ["fail", "incomplete", "pass"];
  const [gate] = GATES.filter((one) => !isClear(verdict, one, "pass")).sort(
    (a, b) => order.indexOf(verdict.gates[a]) - order.indexOf(verdict.gates[b]),
  );
  const [why = "it was not measured"] = verdict.reasons[gate];
  if (verdict.gates[gate] === "incomplete") return `${GATE_NAMES[gate]} is incomplete: ${why}.`;
  const doubt = doubtsOf(verdict, gate)[0].message;
  return verdict.gates[gate] === "fail" ? `${GATE_NAMES[gate]} fails, but not clearly: ${why}. ${doubt}` : doubt;
}

/** The decision on a run's best row. With several tasks it is the worst of their best rows', so that it holds for all. */
export function decideRun(results: Result[]): Decision & Pick<Result, "task" | "method"> {
  const rank = (result: Result): number => {
    const order = Object.keys(HEADLINES);
    // A prompt that fails a gate is advised only if no other row may yet pass.
    const isFailingPrompt = isPlainPrompt(result) && Object.values(decisive(result).gates).includes("fail");
    return Math.max(order.indexOf(result.decision.advice), isFailingPrompt ? order.indexOf("undecided") + 0.5 : 0);
  };
  const merit = (result: Result): number => {
    const verdict = decisive(result);
    const passes = verdict.gates.controllability === "pass" ? verdict.profile.length : 0;
    return (
      passes +
      verdict.steered.apc -
      Number(verdict.flags.some(({ isArtefact }) => isArtefact)) -
      Number(isPlainPrompt(verdict))
    );
  };

  const best = groupBy(results, ({ task }) => [task]).map(
    (own) => own.sort((a, b) => rank(a) - rank(b) || merit(b) - merit(a))[0],
  );
  const [{ decision, task, method }] = best.toSorted((a, b) => rank(b) - rank(a));
  const alike = best.filter((result) => result.decision.advice === decision.advice).length;
  const scope = best.length > 1 ? `This is the decision for ${alike} of ${best.length} tasks. On ${task}: ` : "";
  return { advice: decision.advice, reason: scope + decision.reason, task, method };
}

export function headlineOf({ advice, method }: Decision & Pick<Result, "method">): string {
  return `${HEADLINES[advice](method)}.`;
}

export function describeDecision(decision: Decision & Pick<Result, "method">): string {
  return `${headlineOf(decision)} ${decision.reason}`;
}
