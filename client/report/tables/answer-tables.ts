import type { Summary } from "../../evidence/outcomes.js";
import type { Verdict } from "../../evidence/result.js";
import { describeScorer } from "../standing.js";
import { change, exact, level } from "../wording.js";
import { type Entry, rowOf, rowsWithBase } from "./entry.js";
import { intervalNotes } from "./gate-tables.js";
import { figure, type Row, type Table } from "./table.js";

/** One task's written answers on clean prompts, in figures. */
export function answersTable(entries: Entry[]): Table {
  const cellsOf = (own: Summary, steered?: Verdict): Row["cells"] => [
    ["Behaviour", figure(own.behaviour, level)],
    ["Score", figure(own.apc, level, steered?.intervals.apc)],
    ["ΔScore", figure(steered?.deltaApc, change, steered?.intervals.deltaApc)],
    ["Raw score", figure(own.raw, level)],
    ["Broken", figure(own.broken, level)],
    ["Tokens", figure(own.tokens, (tokens) => tokens.toFixed(0))],
    ["Perplexity", figure(own.perplexity, (perplexity) => perplexity.toFixed(1))],
    ["KL", figure(steered?.diagnostics.clean?.divergence, level)],
  ];
  const rows = rowsWithBase(
    entries,
    ({ base }) => cellsOf(base),
    (result) => cellsOf(result.steered, result),
  );
  const [{ result }] = entries;
  const notes = [
    ...describeScorer(result),
    result.reduces &&
      "Behaviour is how much of the behaviour the answers show, among those that are not broken. It should fall. An answer's score is 1 minus its behaviour, so the score should rise.",
    result.base.raw !== undefined &&
      "Raw score is the judge's own probability of Yes, before any rescaling, on the answers that are not broken.",
    "A broken answer scores 0. Broken is the share of such answers, and Tokens is the mean length of an answer.",
    ...intervalNotes(rows),
  ].filter((note) => typeof note === "string");
  return { name: "answers", title: "The answers on clean prompts", notes, rows };
}

export function conditionTable(entries: Entry[]): Table {
  const rows = entries.flatMap((entry) =>
    Object.entries(entry.result.firing ?? {}).map(([name, { precision, recall, prompts }]) =>
      rowOf(entry, [
        ["Prompts", name],
        ["Held out", figure(prompts, exact)],
        ["Precision", figure(precision, level) ?? "never fired"],
        ["Recall", figure(recall, level)],
      ]),
    ),
  );
  const notes = [
    "Precision is the share of the prompts on which the condition fired that should be steered. Recall is the share of the prompts that should be steered on which it fired. None of these prompts helped to fit the condition.",
  ];
  return { name: "condition", title: "How well the condition fires", notes, rows };
}
