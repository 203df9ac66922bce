// A result keeps its quiz at the top and its text under `text`. Only this file needs to know that.

import type { Evidence, Measured, Part, ReadoutName, Subject } from "../evidence/evidence.js";
import type { Result, Verdict } from "../evidence/result.js";
import { GATES } from "../evidence/result.js";
import { nameAction } from "../vectors/operations.js";
import { ANSWER_RULES } from "./answer/rules.js";
import { CHOICE_RULES } from "./choice/rules.js";
import type { Rules } from "./rules.js";

const RULES: Record<ReadoutName, Rules> = { choice: CHOICE_RULES, answer: ANSWER_RULES };

const SUBJECT: Record<keyof Subject, 0> = {
  ...{ task: 0, reduces: 0, method: 0, layer: 0, layers: 0, alpha: 0, positions: 0, norm: 0, unitDose: 0 },
  ...{ operation: 0, everywhere: 0, keepNorm: 0, lowRank: 0, when: 0, systemPrompt: 0, versus: 0, combined: 0 },
  ...{ pickedFrom: 0, origin: 0, extraction: 0, calibration: 0, vectorHash: 0 },
  ...{ capability: 0, repeatable: 0, isControl: 0 },
};

export function rulesOf({ readout }: Pick<Measured, "readout">): Rules {
  return RULES[readout];
}

/** The names that `--require` takes, each with its readout and gate. */
export const NAMED_GATES = Object.entries(RULES).flatMap(([readout, { gatePrefix }]) =>
  GATES.map((gate, index) => ({ name: `${gatePrefix}${index + 1}`, readout: readout as ReadoutName, gate })),
);

/** A row's evidence, from what each of its readouts measured. */
export function joinParts<Joined extends Evidence>(subject: Subject, parts: Measured[]): Joined {
  const [choice, text] = ["choice", "answer"].map((name) => parts.find(({ readout }) => readout === name));
  return { ...subject, ...choice, ...(text && { text }) } as Joined;
}

/** The quiz's part and then the text's, as far as the row has them. */
export function splitParts<Own extends Evidence>(evidence: Own): { subject: Subject; parts: Measured[] } {
  const { text, decision: _, ...rest } = evidence as Own & Partial<Pick<Result, "decision">>;
  const [subject, quiz] = [true, false].map((side) =>
    Object.fromEntries(Object.entries(rest).filter(([name]) => name in SUBJECT === side)),
  );
  const parts = [evidence.items ? ({ readout: "choice", ...quiz } as Measured) : [], text ?? []].flat();
  return { subject: subject as unknown as Subject, parts };
}

export function partsOf(evidence: Evidence): Part[] {
  const { subject, parts } = splitParts(evidence);
  return parts.map((part) => ({ ...subject, ...part }));
}

export function verdictsOf(results: Result[]): Verdict[] {
  return results.flatMap(partsOf) as Verdict[];
}

/** The paper's verdict covers one added vector that raises a behaviour on a quiz. */
export function isBeyondPaper(part: Part): boolean {
  const { alpha, reduces, when, systemPrompt, readout } = part;
  return (
    alpha === null || (reduces ?? when ?? systemPrompt) !== undefined || nameAction(part) !== "" || readout !== "choice"
  );
}

/** The task's name, which for text says so. */
export function titleOf(part: Pick<Part, "task" | "readout">): string {
  return part.task + rulesOf(part).names.suffix;
}
