import type { RunRecord } from "../record/run-record.js";
import { hasQuiz } from "../verdict/evidence.js";
import type { Gate } from "../verdict/gates.js";
import type { Flag, Result } from "../verdict/result.js";
import type { Figure, TextVerdict } from "../verdict/text-verdict.js";
import { textWarnings } from "./tables/text-table.js";
import { DOUBTED_PASS, quizStanding, type Standing, textStanding } from "./terminal/standing.js";

/** A standing with its main figures, which are alike on a quiz and on text. */
export interface Verdict extends Standing {
  reasons: Record<Gate, string[]>;
  flags: Flag[];
  /** Of APC, or of the text's mean score. */
  change: Figure;
  deltaAccCap?: number;
  worstRetention?: number;
  /** Those of `BRIEF_WARNINGS` that apply. */
  warnings: string[];
}

/** The warnings that undercut a verdict, by code and the gravest first, where there is room for only a few words. */
export const BRIEF_WARNINGS: Record<string, string> = {
  scorer: "the scorer cannot be trusted",
  "one-letter": "it favours one letter",
  "low-option-mass": "the model hardly answers",
  "all-wrecked": "every strength wrecks the answers",
  "lowers-behaviour": "it lowers the behaviour",
  "towards-chance": "it only moves towards chance",
  "no-better-than-random": "a random vector does as well",
  "no-headroom": "there is no room to rise",
  "anti-steered": "many items move the wrong way",
  "prompt-does-as-well": "a plain prompt does as well",
  "empty-robustness": "Gate 3's pass says little",
};

export const SIGN_LEGEND = `✓ passed, ${DOUBTED_PASS} passed with a doubt, ✗ failed, ? incomplete.`;

/** The quiz's verdict, then the text's, as far as the result has them. */
export function verdictsOf(result: Result, { repeats }: RunRecord): Verdict[] {
  return [...(hasQuiz(result) ? [onQuiz(result, repeats)] : []), ...(result.text ? [onText(result, result.text)] : [])];
}

/** Those on a quiz, and those on text, where there are any. */
export function byKind(verdicts: Verdict[]): Verdict[][] {
  return [false, true].map((kind) => verdicts.filter(({ isText }) => isText === kind)).filter((own) => own.length > 0);
}

export function taskOf({ result, isText }: Verdict): string {
  return isText ? `${result.task} (text)` : result.task;
}

function onQuiz(result: Result, repeats: Result[]): Verdict {
  const { reasons, deltaApc, intervals, capability, worstRetention, flags } = result;
  return {
    ...quizStanding(result, repeats),
    reasons,
    flags,
    change: { value: deltaApc, interval: intervals.deltaApc },
    deltaAccCap: capability?.deltaAcc,
    worstRetention: worstRetention ?? undefined,
    warnings: briefly(flags),
  };
}

function onText(result: Result, { reasons, change, deltaAccCap, worstRetention }: TextVerdict): Verdict {
  const standing = textStanding(result);
  const figures = { change, deltaAccCap: deltaAccCap?.value, worstRetention: worstRetention?.value };
  const flags = textWarnings(result).map((message) => ({ code: "text", message }));
  return { ...standing, ...figures, reasons, flags, warnings: briefly([standing.reason]) };
}

function briefly(flags: { code: string }[]): string[] {
  return Object.entries(BRIEF_WARNINGS).flatMap(([code, words]) =>
    flags.some((flag) => flag.code === code) ? words : [],
  );
}
