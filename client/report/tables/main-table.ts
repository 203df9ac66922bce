import { GATES } from "../../verdict/gates.js";
import { GATE_NAMES } from "../../verdict/wording.js";
import { signOf } from "../terminal/standing.js";
import { BRIEF_WARNINGS, SIGN_LEGEND, taskOf, type Verdict, verdictsOf } from "../verdicts.js";
import { change, exact, layersOf, level, unique } from "../wording.js";
import type { Entry } from "./entry.js";
import { customNotes, demonstrationNotes } from "./gate-tables.js";
import { type Cell, figure, type Row, type Table } from "./table.js";

const NEAR_MISS = "a failure may be noise";

function notesOf({ warnings, marks }: Verdict): string[] {
  return Object.values(marks).some(({ outcome, doubt }) => outcome === "fail" && doubt)
    ? [...warnings, NEAR_MISS]
    : warnings;
}

/** Every verdict in one table, which can stand alone in a paper. */
export function mainTable(entries: Entry[]): Table {
  const judged = entries.flatMap((entry) =>
    verdictsOf(entry.result, entry.record).map((verdict) => ({ entry, verdict })),
  );
  const warnings = [...Object.values(BRIEF_WARNINGS), NEAR_MISS].filter((words) =>
    judged.some(({ verdict }) => notesOf(verdict).includes(words)),
  );
  const letterOf = (words: string): string => String.fromCharCode(97 + warnings.indexOf(words));
  const kinds = unique(judged.map(({ verdict }) => verdict.isText));
  const [reached, rise] = kinds.includes(false) ? ["APC", "ΔAPC"] : ["Score", "Change"];
  const rows = judged.map(({ entry: { model, method, result }, verdict }): Row => {
    return {
      model,
      keys: { Task: taskOf(verdict), Method: method },
      cells: [
        ["Layer", result.layers ? layersOf(result) : figure(result.layer, exact)],
        ["α", figure(result.alpha, exact)],
        [reached, figure(verdict.levels[1], level)],
        [rise, figure(verdict.change.value, change, verdict.change.interval)],
        ["ΔACC", verdict.isText ? undefined : figure(result.deltaAcc, change)],
        ["VAR", verdict.isText ? undefined : figure(result.steered.var, level)],
        ["ΔACC_cap", figure(verdict.deltaAccCap, change)],
        ["Worst Ret", figure(verdict.worstRetention, level)],
        ...GATES.map((gate): [string, Cell] => [GATE_NAMES[gate], signOf(verdict.marks[gate])]),
        ["Note", notesOf(verdict).map(letterOf).join(",")],
      ],
    };
  });
  const notes = [
    `${SIGN_LEGEND} A doubt is a warning, a borderline figure, too few items, another seed's outcome or the starter set. Brackets hold 95% intervals.`,
    ...(warnings.length > 0 ? [`Notes: ${warnings.map((words) => `(${letterOf(words)}) ${words}`).join("; ")}.`] : []),
    ...(kinds.length > 1 ? ["In a row for text, the answers' mean score stands in place of APC."] : []),
    ...(kinds.includes(true) ? ["The gates on text are FaithSteer's, not the paper's."] : []),
    ...customNotes(entries),
    ...demonstrationNotes(entries),
  ];
  return { name: "main", title: "Verdicts", notes, rows };
}
