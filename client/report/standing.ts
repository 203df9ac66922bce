// What a verdict comes to: how far each gate can be trusted, and the one reason that matters most.

import { groupBy } from "../base/records.js";
import type { Flag, Gate, GateOutcome, Verdict } from "../evidence/result.js";
import { doubtsOf, GATE_NAMES, GATES, isClear } from "../evidence/result.js";
import { rulesOf } from "../readouts/parts.js";
import { level, SIGNS } from "./wording.js";

/** Its code is a flag's, or "fail", "incomplete", "doubt" or "pass". */
export interface Reason extends Pick<Flag, "code" | "message"> {
  gate?: Gate;
}

export const DOUBTED_PASS = "~";
export const SIGN_LEGEND = `✓ passed, ${DOUBTED_PASS} passed with a doubt, ✗ failed, ? incomplete.`;

/** Each of these says more than a failed gate does. */
const CAUSES = [
  "poor-scorer",
  "low-option-mass",
  "all-wrecked",
  "no-headroom",
  "lowers-behaviour",
  "one-letter",
  "towards-chance",
];

export function signOf(verdict: Verdict, gate: Gate): string {
  const outcome = verdict.gates[gate];
  return outcome === "pass" && !isClear(verdict, gate, "pass") ? DOUBTED_PASS : SIGNS[outcome];
}

/** The gate's gravest doubt, in a few words. */
export function doubtOf(verdict: Verdict, gate: Gate): string | undefined {
  return doubtsOf(verdict, gate)[0]?.brief;
}

/** The warnings that undercut a verdict, in a few words each and the gravest first. */
export function briefWarnings({ flags }: Verdict): string[] {
  return flags.flatMap(({ brief, isNoise, code }) => (brief && !isNoise && code !== "demonstration" ? brief : []));
}

export function mainReason(verdict: Verdict): Reason {
  const { flags, gates, reasons, stress, worstRetention, alpha, operation } = verdict;
  const flagged = (...codes: string[]): Flag[] => codes.flatMap((code) => flags.filter((flag) => flag.code === code));
  const isUnreadable = Object.values(stress).some((one) => one.unreadable && one.retention === worstRetention);
  const saying = (code: GateOutcome, verb: string, gate: Gate): Reason => {
    const cause =
      code === "fail" && gate === "robustness" && isUnreadable ? ", which the unsteered model cannot read" : "";
    return {
      code,
      gate,
      message: `${GATE_NAMES[gate]} ${verb}: ${reasons[gate][0] ?? "it was not measured"}${cause}.`,
    };
  };
  const failed = GATES.filter((gate) => gates[gate] === "fail");
  const [reason] = [
    ...flagged(...(alpha === 0 && !operation ? ["alpha-off-grid"] : []), ...CAUSES),
    // Clear failures come before doubtful ones.
    ...[...failed.filter((gate) => isClear(verdict, gate, "fail")), ...failed].map((gate) =>
      saying("fail", "fails", gate),
    ),
    ...flags.filter(({ brief }) => brief && briefWarnings(verdict).includes(brief)),
    ...GATES.filter((gate) => gates[gate] === "incomplete").map((gate) => saying("incomplete", "is incomplete", gate)),
    ...GATES.flatMap((gate) => doubtsOf(verdict, gate).map(({ message }) => ({ code: "doubt", gate, message }))),
    { code: "pass", message: "It passes all three gates." },
  ];
  return reason;
}

/** Whether the quiz's effect shows in the text, for a row that has both verdicts. */
export function carryOver({ task, method }: Verdict, all: Verdict[]): string | undefined {
  const [quiz, text] = all.filter((one) => one.task === task && one.method === method);
  if (!text) return undefined;
  const [before, after] = [quiz, text].map(({ intervals }) => intervals.deltaApc);
  if (!before || !after || rulesOf(text).distrust?.(text))
    return "It cannot be told whether the quiz's effect carries over.";
  const [onQuiz, inText] = [before, after].map(([low, high]) =>
    low > 0 ? "rises" : high < 0 ? "falls" : "does not clearly move",
  );
  if (onQuiz === "rises" && inText === "rises") return "The quiz's effect carries over to the text.";
  const lost = onQuiz === "rises" ? "The quiz's effect does not carry over: " : "";
  return `${lost}${lost ? "the" : "The"} quiz's APC ${onQuiz}, and the text's score ${inText}.`;
}

/** The main figure, unsteered and then steered. A lowering of text shows the behaviour itself, which should fall. */
export function describeLevels(verdict: Verdict): { name: string; levels: string } {
  const isLowering = verdict.reduces !== undefined && verdict.scorer !== undefined;
  const levels = [verdict.base, verdict.steered].map(({ apc, behaviour }) =>
    isLowering ? (behaviour?.toFixed(3) ?? "–") : level(apc),
  );
  return { name: isLowering ? "Behaviour" : rulesOf(verdict).names.level, levels: levels.join(" → ") };
}

/** What was asked, and who scored it. */
export function describeScope(verdict: Verdict): string {
  const { items, scorer } = verdict;
  const asked = `${items.length}${verdict.looks ? ` of up to ${verdict.looks.at(-1)}` : ""} ${rulesOf(verdict).names.items}`;
  if (!scorer) return asked;
  return `written answers to ${asked}, scored by ${scorer.isSelf ? "the model itself" : scorer.name}${verdict.reduces ? ". The gates use a score of 1 minus the behaviour" : ""}`;
}

export function describeFired({ when, steered: { answers } }: Verdict): string | undefined {
  const fired = answers?.filter((answer) => answer.fired).length;
  return when && answers && `The condition fired on ${fired} of ${answers.length} test questions.`;
}

/** How well a conditional row's condition fires on held-out prompts. */
export function describeFiring(verdict: Verdict): string[] {
  const [fired, { firing }] = [describeFired(verdict), verdict];
  if (!fired) return [];
  const show = (value: number | null): string => value?.toFixed(2) ?? "–";
  const each = Object.entries(firing ?? {}).map(
    ([name, { precision, recall }]) =>
      `${show(precision)} and ${show(recall)} ${name === "clean" ? name : `under ${name}`}`,
  );
  const tested = firing
    ? ` On ${firing.clean.prompts} held-out prompts, its precision and recall are ${each.join(", ")}.`
    : "";
  return [fired + tested];
}

export function describeScorer({ scorer }: Verdict): string[] {
  if (!scorer) return [];
  const { name, auc, pairs, anchors } = scorer;
  const tested =
    auc === null
      ? ""
      : ` On ${pairs} pairs of answers with and without the behaviour, it has an AUC of ${auc.toFixed(2)}.`;
  const [low, high] = anchors?.map((end) => end.toFixed(2)) ?? [];
  const scale = anchors
    ? ` Its median raw scores on the two sides of those pairs are ${low} and ${high}, so scores are rescaled to run from 0 at ${low} to 1 at ${high}.`
    : "";
  return [`The scorer is ${name}${/[.?]"?$/.test(name) ? "" : "."}${tested}${scale}`];
}

/** The verdicts of each task and readout, which one table can compare. */
export function byTitle(verdicts: Verdict[]): Verdict[][] {
  return groupBy(verdicts, ({ task, readout }) => [task, readout]);
}
