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
  const { result, run } = judged;
  return {
    decision: result.decision,
    gates: result.gates ?? null,
    text_gates: result.text?.gates,
    warnings: [...new Set(verdictsOf([result]).flatMap(({ flags }) => flags.map(({ message }) => message)))],
    same_weights: run.model.fingerprint === info.fingerprint,
  };
}

/** What a request for this vector gets besides the edit. */
function describeUse({ vector: { system, when, systemPrompt } }: ServedVector): string[] {
  return [
    system &&
      "Every chat gets the deployment's system prompt that it was judged under, unless the request has it already.",
    systemPrompt &&
      `A steered chat also gets the system prompt that it was judged with: ${JSON.stringify(systemPrompt)}`,
    when && "It steers only the chats on which its condition fires.",
  ].filter((line) => line !== undefined);
}

export function describeVerdict(served: ServedVector, info: ModelInfo): string {
  const verdict = verdictOf(served, info);
  if (!verdict) {
    const missing = `${served.name} has no verdict, because no run beside ${served.file} has judged it. Judge it with "faithsteer run --vector".`;
    return [missing, ...describeUse(served)].join("\n  ");
  }
  const line = (kind: string, gates?: Gates | null): string[] => {
    const outcomes = gates && GATES.map((gate, index) => `Gate ${index + 1} (${gate}) ${OUTCOMES[gates[gate]]}`);
    return outcomes ? [`${served.name}, judged on ${kind}: ${outcomes.join(", ")}.`] : [];
  };
  const doubts = [
    ...(verdict.same_weights ? [] : ["This verdict is from other weights than the served ones."]),
    ...verdict.warnings,
    ...describeUse(served),
  ];
  return [
    `Decision: ${describeDecision({ ...verdict.decision, method: served.name })}`,
    ...line("multiple choice", verdict.gates),
    ...line("text", verdict.text_gates),
    ...doubts.map((doubt) => `  ${doubt}`),
  ].join("\n");
}
