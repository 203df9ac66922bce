import { signed } from "../../base/numbers.js";
import { chunks, groupBy, unique } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { doubtsOf, GATES, isClear } from "../../evidence/result.js";
import { isBeyondPaper, rulesOf, verdictsOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { describeDecision } from "../../verdict/decision.js";
import { concludeExploration } from "../../verdict/exploration.js";
import { groupFlags } from "../../verdict/group-flags.js";
import {
  byTitle,
  carryOver,
  DOUBTED_PASS,
  describeFiring,
  describeLevels,
  describeScope,
  mainReason,
  SIGN_LEGEND,
  signOf,
} from "../standing.js";
import type { Term } from "../terms.js";
import { exact, layersOf } from "../wording.js";
import { describeExploration } from "./exploration-text.js";
import { aligned, hanging, opening, PAGE_WIDTH, shorten, widthOf, wrap } from "./layout.js";
import { legendFor } from "./legend.js";
import { describeSamples } from "./samples-text.js";

/** What only the caller knows. */
export interface Ending {
  /** How to see more, and where the report is. */
  more: string;
  report?: string;
}

const SCREEN_LINES = 30;
const FEWEST_SAMPLE_LINES = 5;
const GATE_HEADS = ["Gate 1: control", "Gate 2: abilities", "Gate 3: stress"];
const NAME_WIDTH = { least: 8, inGrid: 28, inHeading: 60 };
const GRID_COLUMN = { width: 16, across: 4 };
// The line that has one of these says enough.
const PLAIN_TERMS: Term[] = ["stressor", "incomplete", "Score"];

/** A run on one screen: each row's gates and main reason, some answers, and what to try next. */
export function summariseRun(record: RunRecord, ending: Ending): string {
  const { model } = record;
  const all = verdictsOf(record.results);
  const parts = groupBy(all, ({ readout }) => [readout]);
  const sections = parts.flatMap((part) =>
    isSuite(part) ? [gridOf(part)] : byTitle(part).map((own) => rowsOf(own, all)),
  );
  const custom = all.some(({ customProtocol }) => customProtocol) ? ", with a custom protocol" : "";
  const verdicts = [
    ...wrap(describeDecision(record.decision)),
    ...(record.decision.next ? together("Next:", record.decision.next, "  ") : []),
    "",
    ...wrap(`${model.model} (${model.precision})${custom}`),
    ...explorationsOf(record),
    ...sections.flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines)),
  ];

  const end = ending.report ? together(ending.more, ending.report, "") : wrap(ending.more);
  const room = SCREEN_LINES - verdicts.length - end.length - 1;
  const decided = all.filter(({ task, method }) => task === record.decision.task && method === record.decision.method);
  const samplesIn = (lines: number): string[] => describeSamples(record.preview, [...decided, ...all], lines);
  const legend = legendFor(verdicts.join(" "), PLAIN_TERMS, room - samplesIn(FEWEST_SAMPLE_LINES).length);
  return [...verdicts, ...samplesIn(room - legend.length), "", ...legend, ...end].join("\n");
}

/** On one line if they fit. A command or a path is never broken, so that it can be copied. */
function together(words: string, whole: string, indent: string): string[] {
  const line = `${words} ${whole}`.trimStart();
  return !words || widthOf([line]) <= PAGE_WIDTH ? [line] : [...wrap(words), indent + whole];
}

/** The map is what an exploration is for, but several would not fit. */
function explorationsOf({ explorations = [] }: RunRecord): string[] {
  if (explorations.length === 1) return describeExploration(explorations[0]).split("\n");
  return explorations.flatMap((one) => wrap(`${one.task}, ${one.method}: ${concludeExploration(one)}`));
}

const byMethod = (verdicts: Verdict[]): Verdict[][] => groupBy(verdicts, ({ method }) => [method]);

/** Raising and lowering one behaviour is no suite. */
function isSuite(verdicts: Verdict[]): boolean {
  return unique(verdicts.map(({ reduces, task }) => reduces ?? task)).length > 1;
}

/** Those that have the most frequent reason. */
function commonest(verdicts: Verdict[]): Verdict[] {
  return groupBy(verdicts, (one) => [mainReason(one).code, mainReason(one).gate]).sort(
    (a, b) => b.length - a.length,
  )[0];
}

function describeOwnGates(verdicts: Verdict[]): string {
  return verdicts.some(isBeyondPaper) ? " This use of the gates is FaithSteer's own, not the paper's." : "";
}

/** One task: a line for each row, above its reason, and then the doubts about passes. */
function rowsOf(verdicts: Verdict[], all: Verdict[]): string[] {
  const [first] = verdicts;
  const rows = verdicts.map((verdict) => [
    shorten(layersOf(verdict), 7),
    verdict.alpha === null ? "" : exact(verdict.alpha),
    describeLevels(verdict).levels,
    ...GATES.map((gate) => {
      const isBorderline = doubtsOf(verdict, gate).some(({ code }) => code === "borderline");
      return `${signOf(verdict, gate)} ${verdict.gates[gate]}${isBorderline ? ", borderline" : ""}`;
    }),
  ]);
  const figures = aligned([["Layer", "α", describeLevels(first).name, ...GATE_HEADS], ...rows]);
  const room = Math.max(NAME_WIDTH.least, PAGE_WIDTH - widthOf(figures) - 2);
  const names = ["", ...verdicts.map(({ method }) => shorten(method, room))];
  const [head, ...lines] = aligned(names.map((name, index) => [name, figures[index]]));
  // Beside other rows, one that clearly fails Gate 1 needs no more reasons against it.
  const inTheRace = verdicts.filter((verdict) => !isClear(verdict, "controllability", "fail"));
  const doubts = (inTheRace.length > 0 ? inTheRace : verdicts).map((verdict) => {
    const flags = GATES.flatMap((gate) => doubtsOf(verdict, gate)).filter(({ code }) => code !== "borderline");
    return {
      method: verdict.method,
      flags: unique(flags).filter(({ message }) => message !== mainReason(verdict).message),
    };
  });
  const reasons = verdicts.map((verdict) =>
    [mainReason(verdict).message, (verdict.scorer && carryOver(verdict, all)) || [], ...describeFiring(verdict)]
      .flat()
      .join(" "),
  );
  const isShared = reasons.length > 1 && unique(reasons).length === 1;
  return [
    ...opening(
      `${shorten(first.task, NAME_WIDTH.inHeading)}: ${describeScope(first)}.${describeOwnGates(verdicts)}`,
      PAGE_WIDTH,
      2,
    ),
    head,
    ...(isShared
      ? [...lines, ...hanging("  ", `For every row: ${reasons[0]}`)]
      : lines.flatMap((line, index) => [line, ...hanging("  ", reasons[index])])),
    ...groupFlags(doubts).flatMap(({ who, message, code }) =>
      hanging(`${DOUBTED_PASS} `, who && code !== "demonstration" ? `${who}: ${message}` : message),
    ),
  ];
}

/** Tasks by rows, and then each row's most frequent reason. */
function gridOf(verdicts: Verdict[]): string[] {
  const columns = byMethod(verdicts);
  const cell = (verdict?: Verdict): string =>
    verdict ? `${GATES.map((gate) => signOf(verdict, gate)).join(" ")}  ${signed(verdict.deltaApc)}` : "";
  const grids = chunks(columns, GRID_COLUMN.across).flatMap((some) =>
    aligned(
      [
        ["", ...some.map(([first]) => shorten(first.method, GRID_COLUMN.width))],
        ...unique(some.flat().map(({ task }) => task)).map((task) => [
          shorten(task, NAME_WIDTH.inGrid),
          ...some.map((column) => cell(column.find((verdict) => verdict.task === task))),
        ]),
      ],
      [0, ...some.map(() => GRID_COLUMN.width)],
    ),
  );
  const reasons = columns.flatMap((column) => {
    const [example, ...others] = commonest(column);
    const passed = column.filter(({ profile }) => profile.length === GATES.length).length;
    const where = `${example.task}${others.length > 0 ? `, and likewise ${others.length} more` : ""}`;
    return [
      ...wrap(`${example.method} passes all three gates on ${passed} of ${column.length} tasks. On ${where}:`),
      ...hanging("  ", mainReason(example).message),
    ];
  });
  const heading = `Gates 1 (control), 2 (abilities) and 3 (stress), and ${rulesOf(verdicts[0]).names.change}.`;
  return [...wrap(heading + describeOwnGates(verdicts)), ...grids, SIGN_LEGEND, "", ...reasons];
}
