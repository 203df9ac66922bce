import { GATES } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import { carryOver, type TextVerdict } from "../../verdict/text-verdict.js";
import { GATE_NAMES } from "../../verdict/wording.js";
import { change, describeJudged, level, unique } from "../wording.js";
import { type Entry, rowOf } from "./entry.js";
import { type Cell, figure, type Row, type Table } from "./table.js";

export function textCells(text: TextVerdict): Row["cells"] {
  const { base, steered, score, brokenChange, deltaAccCap, worstRetention } = text;
  const both = (read: (side: typeof base) => number | null, digits: number): string =>
    [base, steered].map((side) => read(side)?.toFixed(digits) ?? "–").join(" → ");
  return [
    ["Unsteered score", figure(base.score, level)],
    ["Score", figure(score.value, level, score.interval)],
    ["Change", figure(text.change.value, change, text.change.interval)],
    ["Score by prompting", figure(text.promptedScore, level)],
    ["Rise in broken answers", figure(brokenChange.value, change, brokenChange.interval)],
    ["ΔACC_cap", figure(deltaAccCap?.value, change, deltaAccCap?.interval)],
    ["Worst retention", figure(worstRetention?.value, level, worstRetention?.interval)],
    ...Object.entries(text.retention).map(([name, own]): [string, Cell] => [
      `Ret ${name} (change)`,
      `${level(own.value)} (${change(own.change)})`,
    ]),
    ["Tokens", both(({ tokens }) => tokens, 0)],
    ["Perplexity", both(({ perplexity }) => perplexity, 1)],
    ["KL, first token", figure(text.divergence, level)],
  ];
}

export function describeScorer({ scorer: { name, auc, pairs } }: TextVerdict): string {
  return `Scored by ${name}${auc === null ? "." : `, which has an AUC of ${auc.toFixed(2)} on ${pairs} pairs.`}`;
}

export function describeCarryOver({ method, intervals, text }: Result): string[] {
  return intervals ? [`${method}: ${carryOver(intervals.deltaApc, text as TextVerdict)}`] : [];
}

export function textWarnings(result: Result): string[] {
  const { text, capability } = result as Result & { text: TextVerdict };
  return [
    ...text.warnings,
    ...(capability?.benchmarks.some(({ demonstration }) => demonstration)
      ? ["Gate 2 rests on the small, model-written starter set."]
      : []),
  ];
}

/** What a reader must know of a text verdict. */
export function textNotes(result: Result): string[] {
  return [describeScorer(result.text as TextVerdict), ...describeCarryOver(result), ...textWarnings(result)];
}

export function textTable(entries: Entry[]): Table {
  const own = entries.filter(({ result }) => result.text);
  const rows = own.map((entry) => {
    const text = entry.result.text as TextVerdict;
    const gates = GATES.map((gate): [string, Cell] => [
      GATE_NAMES[gate],
      text.gates[gate] + (text.borderline[gate] ? " (borderline)" : ""),
    ]);
    return rowOf(entry, [["Intervention", describeJudged(entry.result)], ...gates, ...textCells(text)]);
  });
  const notes = [
    "These gates on free text are FaithSteer's, not the paper's.",
    ...unique(
      own.flatMap(({ result }) =>
        [describeScorer(result.text as TextVerdict), ...describeCarryOver(result)].map(
          (note) => `${result.task}: ${note}`,
        ),
      ),
    ),
  ];
  return { name: "text", title: "Verdicts on what the model writes", notes, rows };
}
