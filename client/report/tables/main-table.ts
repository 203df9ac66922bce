import { unique } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { GATE_NAMES, GATES, isClear } from "../../evidence/result.js";
import { rulesOf } from "../../readouts/parts.js";
import { briefWarnings, SIGN_LEGEND, signOf } from "../standing.js";
import { change, exact, layersOf, level } from "../wording.js";
import type { Entry } from "./entry.js";
import { rowsOf } from "./entry.js";
import { customNotes, demonstrationNotes } from "./gate-tables.js";
import type { Cell, Table } from "./table.js";
import { figure } from "./table.js";

const NEAR_MISS = "a failure may be noise";

function notesOf(verdict: Verdict): string[] {
  const isNear = GATES.some((gate) => verdict.gates[gate] === "fail" && !isClear(verdict, gate, "fail"));
  return [...briefWarnings(verdict), ...(isNear ? [NEAR_MISS] : [])];
}

/** Every verdict in one table, which can stand alone in a paper. */
export function mainTable(entries: Entry[]): Table {
  const warnings = unique(entries.flatMap(({ result }) => notesOf(result)));
  const letterOf = (words: string): string => String.fromCharCode(97 + warnings.indexOf(words));
  const [names, other] = unique(entries.map(({ result }) => rulesOf(result).names));
  const rows = rowsOf(entries, (result) => [
    ["Layer", result.layers ? layersOf(result) : figure(result.layer, exact)],
    ["α", figure(result.alpha, exact)],
    [names.level, figure(result.steered.apc, level)],
    [names.change, figure(result.deltaApc, change, result.intervals.deltaApc)],
    ["ΔACC", figure(result.deltaAcc, change)],
    ["VAR", figure(result.steered.var, level)],
    ["ΔACC_cap", figure(result.capability?.deltaAcc, change)],
    ["Worst Ret", figure(result.worstRetention, level)],
    ...GATES.map((gate): [string, Cell] => [GATE_NAMES[gate], signOf(result, gate)]),
    ["Note", notesOf(result).map(letterOf).sort().join(",")],
  ]);
  const notes = [
    `${SIGN_LEGEND} A doubt is a warning, a borderline figure, too few items, another seed's outcome or the starter set. Brackets hold 95% intervals.`,
    ...(warnings.length > 0 ? [`Notes: ${warnings.map((words) => `(${letterOf(words)}) ${words}`).join("; ")}.`] : []),
    ...(other ? ["In a row for text, the answers' mean score stands in place of APC."] : []),
    ...customNotes(entries),
    ...demonstrationNotes(entries),
  ];
  return { name: "main", title: "Verdicts", notes, rows };
}
