// What a verdict comes to: how far each gate can be trusted, and the one reason that matters most.
import { GATES, type Gate, type GateOutcome } from "../../verdict/gates.js";
import { isAboveZero } from "../../verdict/resampler.js";
import type { Flag, Result } from "../../verdict/result.js";
import { LEAST_AUC, type TextVerdict } from "../../verdict/text-verdict.js";
import { GATE_NAMES } from "../../verdict/wording.js";
import { SIGNS } from "../wording.js";

/** Each name is short, or the gates' columns would not fit the page. */
const DOUBTS = {
  wrecked: "the model is hardly answering",
  "one letter": "it favours one letter",
  "to chance": "it moves the model towards chance",
  "as random": "a random vector does as well",
  uneven: "many items move the wrong way",
  "no gain": "there is no clear effect to retain",
  "at chance": "the steered model is at chance under a stressor",
  untested: "the model was its own judge, and there were no pairs to test it on",
  borderline: "it is borderline",
  "few items": "on too few items to tell it from noise",
  "by seed": "not with every seed",
  "starter set": "only on the small, model-written starter set",
};

type Doubt = keyof typeof DOUBTS;

export interface Mark {
  outcome: GateOutcome;
  /** Why the outcome cannot be taken at its word. */
  doubt?: Doubt;
}

/** Its code is a flag's, or "fail", "incomplete", "doubt", "scorer" or "pass". */
export interface Reason extends Flag {
  gate?: Gate;
}

export interface Standing {
  result: Result;
  isText: boolean;
  /** APC, or the answers' score: unsteered, and then steered. */
  levels: [number, number];
  marks: Record<Gate, Mark>;
  reason: Reason;
}

export const DOUBTED_PASS = "~";

/** Each of these says more than a failed gate does. The gravest is first. */
const CAUSES = ["low-option-mass", "all-wrecked", "no-headroom", "lowers-behaviour", "one-letter", "towards-chance"];
const CAVEATS = ["no-better-than-random", "empty-robustness", "anti-steered", "prompt-does-as-well"];

export function signOf({ outcome, doubt }: Mark): string {
  return outcome === "pass" && doubt ? DOUBTED_PASS : SIGNS[outcome];
}

/** `repeats` are the run's results for further seeds. */
export function quizStanding(result: Result, repeats: Result[] = []): Standing {
  const { gates, confidence, intervals, flags, reasons, stress, worstRetention } = result;
  const flagged = (codes: string[]): Flag[] => codes.flatMap((code) => flags.filter((flag) => flag.code === code));
  const again = repeats.filter(({ task, method }) => task === result.task && method === result.method);
  const has = (...codes: string[]): boolean => flagged(codes).length > 0;
  const falseEffects = {
    wrecked: has("low-option-mass", "all-wrecked"),
    "one letter": has("one-letter"),
    "to chance": has("towards-chance"),
    "as random": has("no-better-than-random"),
  };
  const isEmpty = has("empty-robustness") && intervals.deltaApc !== null;
  const flagsOf = {
    controllability: { ...falseEffects, uneven: has("anti-steered") },
    utility: {},
    robustness: { ...falseEffects, [isAboveZero(intervals.deltaApc) ? "at chance" : "no gain"]: isEmpty },
  };
  const marks = marksOf(result, gates, (gate) => ({
    ...flagsOf[gate],
    borderline: confidence[gate].borderline,
    "few items": !(gate === "utility" ? intervals.deltaAccCap : intervals.apc),
    "by seed": again.some((other) => other.gates[gate] !== gates[gate]),
  }));
  const isUnreadable = Object.values(stress).some((one) => one.unreadable && one.retention === worstRetention);
  const failures = failuresOf(marks, reasons).map((failure) =>
    failure.gate === "robustness" && isUnreadable
      ? { ...failure, message: failure.message.replace(/\.$/, ", which the unsteered model cannot read.") }
      : failure,
  );
  const isIdle = result.alpha === 0 && !result.operation;
  const [reason] = [
    ...flagged([...(isIdle ? ["alpha-off-grid"] : []), ...CAUSES]),
    ...failures,
    ...flagged(CAVEATS),
    ...shortfallsOf(marks, reasons),
  ];
  return { result, isText: false, levels: [result.base.apc, result.steered.apc], marks, reason };
}

export function textStanding(result: Result): Standing {
  const text = result.text as TextVerdict;
  const { gates, reasons, change, scorer, score, promptedScore } = text;
  const isClear = isAboveZero(change.interval);
  const marks = marksOf(result, gates, (gate) => ({
    "no gain": gate === "robustness" && change.interval !== null && !isClear,
    untested: gate !== "utility" && scorer.isSelf && scorer.auc === null,
    borderline: text.borderline[gate],
    "few items": !score.interval,
  }));
  // Gate 1 needs nothing but the scores, so only the scorer can leave it incomplete.
  const distrust = gates.controllability === "incomplete" || (scorer.auc ?? 1) < LEAST_AUC;
  const isMatched = isClear && result.systemPrompt === undefined && (promptedScore ?? -1) >= score.value;
  const [reason] = [
    ...(distrust ? [{ code: "scorer", message: `There is no verdict: ${reasons.controllability.join("; ")}.` }] : []),
    ...failuresOf(marks, reasons),
    ...(isMatched
      ? [{ code: "prompt-does-as-well", message: `A plain system prompt does as well: ${promptedScore?.toFixed(3)}.` }]
      : []),
    ...shortfallsOf(marks, reasons),
  ];
  return { result, isText: true, levels: [text.base.score, text.steered.score], marks, reason };
}

function marksOf(
  { capability }: Result,
  gates: Result["gates"],
  doubtsOf: (gate: Gate) => Partial<Record<Doubt, boolean>>,
): Standing["marks"] {
  const isStarter = capability?.benchmarks.some(({ demonstration }) => demonstration);
  const markOf = (gate: Gate): Mark => {
    const outcome = gates[gate];
    const doubts = { ...doubtsOf(gate), "starter set": gate === "utility" && isStarter };
    // A flag or the starter set takes away from a pass, and excuses no failure.
    const weighed = outcome === "pass" ? Object.keys(doubts) : outcome === "fail" ? ["borderline", "by seed"] : [];
    return { outcome, doubt: weighed.find((doubt) => doubts[doubt as keyof typeof doubts]) as Mark["doubt"] };
  };
  return Object.fromEntries(GATES.map((gate) => [gate, markOf(gate)])) as Standing["marks"];
}

/** Clear failures come before doubtful ones. */
function failuresOf(marks: Standing["marks"], reasons: Result["reasons"]): Reason[] {
  return GATES.filter((gate) => marks[gate].outcome === "fail")
    .sort((a, b) => Number(Boolean(marks[a].doubt)) - Number(Boolean(marks[b].doubt)))
    .map((gate) => ({ code: "fail", gate, message: `${GATE_NAMES[gate]} fails: ${reasons[gate][0]}.` }));
}

/** What keeps a candidate that fails no gate from a plain pass, and last that pass. */
function shortfallsOf(marks: Standing["marks"], reasons: Result["reasons"]): Reason[] {
  return [
    ...GATES.filter((gate) => marks[gate].outcome === "incomplete").map((gate) => ({
      code: "incomplete",
      gate,
      message: `${GATE_NAMES[gate]} is incomplete: ${reasons[gate][0] ?? "it was not measured"}.`,
    })),
    ...GATES.flatMap((gate) => {
      const { doubt } = marks[gate];
      return doubt ? { code: "doubt", gate, message: `${GATE_NAMES[gate]} passes, but ${DOUBTS[doubt]}.` } : [];
    }),
    { code: "pass", message: "It passes all three gates." },
  ];
}
