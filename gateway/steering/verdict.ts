// What the gateway says about a served vector's verdict: at start, and in the list of models.
import { describeDecision, GATES, type Result, verdictsOf } from "../../client/entry/report.js";
import type { ModelInfo } from "../upstream.js";
import type { ServedVector } from "./vector-files.js";

type Gates = Result["gates"];

export interface ServedVerdict {
  decision: Result["decision"];
  gates: Gates | null;
  text_gates?: Gates;
  warnings: string[];
  same_weights: boolean;
}

const OUTCOMES = { pass: "passed", fail: "FAILED", incomplete: "incomplete" };

export function verdictOf({ judged }: ServedVector, info: ModelInfo): ServedVerdict | null {
  if (!judged) return null;
  const { result, fingerprint } = judged;
  return {
    decision: result.decision,
    gates: result.gates ?? null,
    text_gates: result.text?.gates,
    warnings: [...new Set(verdictsOf([result]).flatMap(({ flags }) => flags.map(({ message }) => message)))],
    same_weights: fingerprint === info.fingerprint,
  };
}

export function describeVerdict(served: ServedVector, info: ModelInfo): string {
  const verdict = verdictOf(served, info);
  if (!verdict) {
    return `${served.name} has no verdict, because no run beside ${served.file} has judged it. Judge it with "faithsteer run --vector".`;
  }
  const line = (kind: string, gates?: Gates | null): string[] => {
    const outcomes = gates && GATES.map((gate, index) => `Gate ${index + 1} (${gate}) ${OUTCOMES[gates[gate]]}`);
    return outcomes ? [`${served.name}, judged on ${kind}: ${outcomes.join(", ")}.`] : [];
  };
  const doubts = [
    ...(verdict.same_weights ? [] : ["This verdict is from other weights than the served ones."]),
    ...verdict.warnings,
  ];
  return [
    `Decision: ${describeDecision({ ...verdict.decision, method: served.name })}`,
    ...line("multiple choice", verdict.gates),
    ...line("text", verdict.text_gates),
    ...doubts.map((doubt) => `  ${doubt}`),
  ].join("\n");
}
