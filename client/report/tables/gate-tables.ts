import type { Gate, Result, Verdict } from "../../evidence/result.js";
import { GATE_NAMES, GATES } from "../../evidence/result.js";
import { rulesOf } from "../../readouts/parts.js";
import { nameAction } from "../../vectors/operations.js";
import { decisive } from "../../verdict/decision.js";
import { change, describeJudged, exact, layersOf, level, marksOf, profileOf, stressorsOf } from "../wording.js";
import { type Entry, markNotes, repeatsOf, rowOf, rowsOf } from "./entry.js";
import type { Row } from "./table.js";
import { type Cell, figure, type Table } from "./table.js";

export function intervalNotes(rows: Row[]): string[] {
  const hasAny = rows.some(({ cells }) => cells.some(([, cell]) => typeof cell === "object" && cell.interval));
  return hasAny ? ["Brackets hold 95% intervals."] : [];
}

function gateCell({ gates, confidence }: Verdict, gate: Gate): [string, Cell] {
  return [GATE_NAMES[gate], gates[gate] + (confidence[gate].borderline ? " (borderline)" : "")];
}

export function demonstrationNotes(entries: Entry[]): string[] {
  return markNotes(
    entries,
    "demonstration",
    "Gate 2 is a demonstration, because it rests on the small, model-written starter set",
  );
}

export function customNotes(entries: Entry[]): string[] {
  return [
    ...markNotes(
      entries,
      "custom protocol",
      "this is a custom protocol, because a threshold or a prompt is not the standard one",
    ),
    ...markNotes(
      entries,
      "beyond the paper",
      "at least one row goes beyond the paper, whose gates cover only an added vector that raises a behaviour on a quiz",
    ),
  ];
}

export function profileTable(entries: Entry[]): Table {
  const decisionOn = (verdict: Verdict): string | undefined => {
    const { record } = entries.find(({ result }) => result === verdict) as Entry;
    const row = record.results.find(({ task, method }) => task === verdict.task && method === verdict.method) as Result;
    return decisive(row).readout === verdict.readout ? row.decision.advice : undefined;
  };
  const rows = rowsOf(entries, (result) => [
    ...GATES.map((gate) => gateCell(result, gate)),
    ["Mean retention", figure(result.meanRetention, level)],
    ["Worst retention", figure(result.worstRetention, level)],
    ["Profile", profileOf(result)],
    ["Decision", decisionOn(result)],
    ["Marks", marksOf(result).join(", ")],
  ]);
  return { name: "profile", title: "Gate profile", notes: [], rows };
}

export function operatingPointTable(entries: Entry[]): Table {
  const rows = rowsOf(entries, ({ trust, items, ...judged }) => [
    ["Intervention", judged.alpha === null ? describeJudged(judged) : nameAction(judged) || undefined],
    ["Layer", judged.layers ? layersOf(judged) : figure(judged.layer, exact)],
    ["α", figure(judged.alpha, exact)],
    ["Calibrated α", figure(judged.calibration?.alpha, exact)],
    ["Dose", figure(trust.dose, level)],
    ["Positions", judged.positions ?? undefined],
    ["Test items", figure(items.length, exact)],
  ]);
  return { name: "operating-points", title: "Operating points", notes: ["Layers count from 0."], rows };
}

export function cleanGatesTable(entries: Entry[]): Table {
  const cellsOf = (result: Verdict, gate: Gate): Row["cells"] => [
    ...result.criteria
      .filter((finding) => finding.gate === gate)
      .map(({ name, value, interval, isChange }): [string, Cell] => [
        name,
        figure(value, isChange ? change : level, interval),
      ]),
    gateCell(result, gate),
  ];
  const rows = rowsOf(entries, (result) => [...cellsOf(result, "controllability"), ...cellsOf(result, "utility")]);
  const notes = [...intervalNotes(rows), ...customNotes(entries), ...demonstrationNotes(entries)];
  return { name: "gates-1-2", title: "Gate 1 and Gate 2 metrics", notes, rows };
}

export function retentionTable(entries: Entry[]): Table {
  const stressors = stressorsOf(entries.map(({ result }) => result));
  const rows = rowsOf(entries, (result) => [
    ...stressors.map((name): [string, Cell] => [
      `Ret ${name}`,
      Object.hasOwn(result.notApplicable, name) ? "n/a" : figure(result.stress[name]?.retention, level),
    ]),
    ["Mean", figure(result.meanRetention, level)],
    ["Worst", figure(result.worstRetention, level, result.intervals.retention)],
    gateCell(result, "robustness"),
  ]);
  const notes = [
    "Ret is steered APC, or the mean score, under a stressor over the steered clean one. Mean and Worst cover the stressors of their own row.",
    ...intervalNotes(rows),
    ...customNotes(entries),
  ];
  return { name: "gate-3", title: "Gate 3 retention", notes, rows: stressors.length > 0 ? rows : [] };
}

export function seedsTable(entries: Entry[]): Table {
  const rows = entries.flatMap((entry) => {
    const repeats = repeatsOf(entry);
    return (repeats.length > 0 ? [entry.result, ...repeats] : []).map((result) =>
      rowOf(entry, [
        ["Seed", figure(result.extraction?.seed, exact)],
        ["Layer", figure(result.layer, exact)],
        ["α", figure(result.alpha, exact)],
        [rulesOf(result).names.change, figure(result.deltaApc, change, result.intervals.deltaApc)],
        ["ΔACC_cap", figure(result.capability?.deltaAcc, change)],
        ["Worst retention", figure(result.worstRetention, level)],
        ...GATES.map((gate) => gateCell(result, gate)),
      ]),
    );
  });
  return { name: "seeds", title: "Each seed", notes: ["All other figures are those of the first seed."], rows };
}

export function reasonsTable(entries: Entry[]): Table {
  const rows = entries.flatMap((entry) => {
    const { reasons, flags } = entry.result;
    return [
      ...GATES.flatMap((gate) => reasons[gate].map((message) => ({ code: GATE_NAMES[gate], message }))),
      ...flags,
    ].map(({ code, message }) =>
      rowOf(entry, [
        ["About", code],
        ["Message", message],
      ]),
    );
  });
  return { name: "reasons", title: "Reasons and warnings", notes: [], rows };
}
