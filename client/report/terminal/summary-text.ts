import { signed } from "../../base/numbers.js";
import { chunks } from "../../base/records.js";
import type { RunRecord } from "../../record/run-record.js";
import { hasQuiz } from "../../verdict/evidence.js";
import { concludeExploration } from "../../verdict/exploration.js";
import { GATES } from "../../verdict/gates.js";
import { carryOver, type TextVerdict } from "../../verdict/text-verdict.js";
import type { Term } from "../terms.js";
import { exact, layersOf, marksOf, SIGNS, unique } from "../wording.js";
import { describeExploration } from "./exploration-text.js";
import { aligned, hanging, opening, PAGE_WIDTH, shorten, widthOf, wrap } from "./layout.js";
import { legendFor } from "./legend.js";
import { describeSamples } from "./samples-text.js";
import { DOUBTED_PASS, type Mark, quizStanding, type Standing, signOf, textStanding } from "./standing.js";

/** What only the caller knows. */
export interface Ending {
  /** The commands that are best tried next after those verdicts, each with its candidates. */
  nextFor(standings: Standing[]): [command: string, candidates: Standing[]][];
  /** How to see more, and where the report is. */
  more: string;
  report?: string;
}

const SCREEN_LINES = 30;
const FEWEST_SAMPLE_LINES = 5;
const GATE_HEADS = ["Gate 1: control", "Gate 2: abilities", "Gate 3: stress"];
const NAME_WIDTH = { least: 8, inGrid: 28, inHeading: 60 };
const GRID_COLUMN = { width: 16, across: 4 };
const GRID_KEY = `${SIGNS.pass} pass, ${DOUBTED_PASS} pass that is flagged or within noise, ${SIGNS.fail} fail, ${SIGNS.incomplete} incomplete.`;
// The line that has one of these says enough.
const PLAIN_TERMS: Term[] = ["stressor", "incomplete", "demonstration", "beyond the paper"];

/** A run on one screen: each candidate's gates and main reason, some answers, and what to try next. */
export function summariseRun(record: RunRecord, ending: Ending): string {
  const { results, repeats, model } = record;
  const quizzes = results.filter(hasQuiz).map((result) => quizStanding(result, repeats));
  const texts = results.filter(({ text }) => text).map(textStanding);
  const parts = [quizzes, texts].filter(({ length }) => length > 0);
  const marks = unique(parts[0].flatMap(({ result }) => marksOf(result))).map((mark) =>
    mark === "demonstration" ? "a demonstration, with Gate 2 on the starter set" : mark,
  );
  const title = `${model.model} (${model.precision})${marks.length > 0 ? `: ${marks.join(", ")}` : ""}`;
  const sections = parts.flatMap((part) => (isSuite(part) ? [gridOf(part)] : groupBy(part, taskOf).map(rowsOf)));
  const verdicts = [
    ...wrap(title),
    ...explorationsOf(record),
    ...sections.flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines)),
  ];

  const featured = parts.flatMap((part) => (isSuite(part) ? groupBy(part, methodOf).flatMap(commonest) : part));
  const next = ending.nextFor(featured).flatMap(([command, candidates]) => {
    const who = unique(
      candidates.map(({ isText, result }) => (isText && parts.length > 1 ? "the text" : result.method)),
    );
    return together(candidates.length < featured.length ? `Next, for ${who.join(", ")}:` : "Next:", command, "  ");
  });
  const end = [...next, ...(ending.report ? together(ending.more, ending.report, "") : wrap(ending.more))];
  const room = SCREEN_LINES - verdicts.length - end.length - 1;
  const samplesIn = (lines: number): string[] => (texts.length > 0 ? describeSamples(texts[0].result, lines) : []);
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

const taskOf = ({ result }: Standing): string => result.task;
const methodOf = ({ result }: Standing): string => result.method;

function groupBy(standings: Standing[], keyOf: (standing: Standing) => string): Standing[][] {
  return unique(standings.map(keyOf)).map((key) => standings.filter((standing) => keyOf(standing) === key));
}

/** Raising and lowering one behaviour is no suite. */
function isSuite(standings: Standing[]): boolean {
  return unique(standings.map(({ result }) => result.reduces ?? result.task)).length > 1;
}

/** Those that have the most frequent reason. */
function commonest(standings: Standing[]): Standing[] {
  return groupBy(standings, ({ reason }) => `${reason.code} ${reason.gate}`).sort((a, b) => b.length - a.length)[0];
}

function describeMark(mark: Mark): string {
  return [`${signOf(mark)} ${mark.outcome}`, mark.doubt].filter(Boolean).join(", ");
}

/** One task: a row for each candidate, above its reason. */
function rowsOf(standings: Standing[]): string[] {
  const [{ isText, result: first }] = standings;
  const rows = standings.map(({ result, levels, marks }) => [
    shorten(layersOf(result), 7),
    result.alpha === null ? "" : exact(result.alpha),
    levels.map((level) => level.toFixed(3)).join(" → "),
    ...GATES.map((gate) => describeMark(marks[gate])),
  ]);
  const figures = aligned([["Layer", "α", isText ? "Score" : "APC", ...GATE_HEADS], ...rows]);
  const room = Math.max(NAME_WIDTH.least, PAGE_WIDTH - widthOf(figures) - 2);
  const names = ["", ...standings.map((standing) => shorten(methodOf(standing), room))];
  const [head, ...lines] = aligned(names.map((name, index) => [name, figures[index]]));
  const text = isText ? first.text : undefined;
  const scope = text
    ? `${text.base.answers.length} answers (beyond the paper), scored by ${text.scorer.isSelf ? "the model itself" : text.scorer.name}${text.scorer.auc === null ? ", untested" : ""}`
    : `${first.items.length} multiple-choice test items`;
  return [
    ...opening(`${shorten(first.task, NAME_WIDTH.inHeading)}: ${scope}`, PAGE_WIDTH, 2),
    head,
    ...standings.flatMap(({ result, reason }, index) => {
      const link = isText && hasQuiz(result) ? carryOver(result.intervals.deltaApc, result.text as TextVerdict) : "";
      return [lines[index], ...hanging("  ", `${reason.message} ${link}`)];
    }),
  ];
}

/** Tasks by candidates, and then each candidate's most frequent reason. */
function gridOf(standings: Standing[]): string[] {
  const [{ isText }] = standings;
  const columns = groupBy(standings, methodOf);
  const cell = (standing?: Standing): string => {
    if (!standing) return "";
    const { marks, levels } = standing;
    return `${GATES.map((gate) => signOf(marks[gate])).join(" ")}  ${signed(levels[1] - levels[0])}`;
  };
  const grids = chunks(columns, GRID_COLUMN.across).flatMap((some) =>
    aligned(
      [
        ["", ...some.map(([first]) => shorten(methodOf(first), GRID_COLUMN.width))],
        ...unique(some.flat().map(taskOf)).map((task) => [
          shorten(task, NAME_WIDTH.inGrid),
          ...some.map((column) => cell(column.find((standing) => taskOf(standing) === task))),
        ]),
      ],
      [0, ...some.map(() => GRID_COLUMN.width)],
    ),
  );
  const reasons = columns.flatMap((column) => {
    const [example, ...others] = commonest(column);
    const passed = column.filter(({ marks }) => GATES.every((gate) => marks[gate].outcome === "pass")).length;
    const where = `${taskOf(example)}${others.length > 0 ? `, and likewise ${others.length} more` : ""}`;
    return [
      ...wrap(`${methodOf(example)} passes all three gates on ${passed} of ${column.length} tasks. On ${where}:`),
      ...hanging("  ", example.reason.message),
    ];
  });
  return [
    `Gates 1 (control), 2 (abilities) and 3 (stress), and ${isText ? "the change in score (beyond the paper)" : "ΔAPC"}`,
    ...grids,
    GRID_KEY,
    "",
    ...reasons,
  ];
}
