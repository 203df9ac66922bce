import wrapAnsi from "wrap-ansi";
import { signed } from "../../base/numbers.js";
import { quizzesOf, type RunRecord } from "../../record/run-record.js";
import { nameAction } from "../../vectors/operations.js";
import { isBeyondPaper } from "../../verdict/evidence.js";
import { GATES, type Gate } from "../../verdict/gates.js";
import { groupFlags } from "../../verdict/group-flags.js";
import { Resampler } from "../../verdict/resampler.js";
import type { Result } from "../../verdict/result.js";
import { GATE_LABELS, GATE_NAMES } from "../../verdict/wording.js";
import { compare, type Difference } from "../paired.js";
import {
  describeJudged,
  describePositions,
  layersOf,
  marksOf,
  SIGNS,
  span,
  suggestExploring,
  unique,
} from "../wording.js";
import { describeExploration } from "./exploration-text.js";
import { figuresTable } from "./figures-table.js";
import { table } from "./table.js";
import { describeWritten } from "./written-text.js";

const PAGE_WIDTH = 100;
const GATE_WIDTH = 23;
const LAYER_WIDTH = 12;

/** For each task: the verdicts, their figures, and only the warnings that apply. */
export function describeRun(record: RunRecord): string {
  const { results, repeats, published, model, settings, explorations = [] } = quizzesOf(record);
  const written = record.results.filter(({ text }) => text);
  const texts = unique(written.map(({ task }) => task)).map((task) =>
    describeWritten(written.filter((one) => one.task === task)),
  );
  const describeTask = (task: string): string => {
    const own = results.filter((result) => result.task === task);
    const again = repeats.filter((result) => result.task === task);
    const marks = unique(own.flatMap(marksOf)).filter((mark) => mark !== "demonstration");
    const scope = `${own[0].items.length} multiple-choice test items${describePositions(own)}`;
    const described = own
      .filter(({ alpha }) => alpha === null)
      .map((one) => wrapAnsi(`${one.method}: ${describeJudged(one)}`, PAGE_WIDTH));
    return [
      ...explorations.filter((one) => one.task === task).map(describeExploration),
      `${task} on ${model.model} (${model.precision})${marks.length > 0 ? `: ${marks.join(", ")}` : ""}\n${scope}`,
      ...described,
      verdictTable(own),
      figuresTable(own, published),
      ...(own.length > 1 && own.some(isBeyondPaper) ? [differencesTable(own, settings.seed)] : []),
      ...(again.length > 0 ? [seedsTable([...own, ...again])] : []),
      ...warnings(own),
    ].join("\n");
  };
  const parts = [
    ...unique(results.map(({ task }) => task)).map(describeTask),
    suggestExploring(results) ?? [],
    ...texts,
  ];
  return `\n${parts.flat().join("\n\n")}`;
}

function verdictTable(results: Result[]): string {
  const cell = ({ gates, reasons, confidence }: Result, gate: Gate): string => {
    const mark = SIGNS[gates[gate]];
    const lines = [
      `${mark} ${GATE_LABELS[gate][gates[gate]]}`,
      ...reasons[gate],
      ...(confidence[gate].borderline ? ["(borderline)"] : []),
    ];
    return wrapAnsi(lines.join("\n"), GATE_WIDTH);
  };
  const rows = results.map((result) => [
    [result.method, nameAction(result) && `${nameAction(result)}, at ${result.positions}`].filter(Boolean).join("\n"),
    wrapAnsi(layersOf(result), LAYER_WIDTH),
    result.alpha ?? "",
    ...GATES.map((gate) => cell(result, gate)),
  ]);
  return table(["Method", "Layer", "α", ...GATES.map((gate) => `${GATE_NAMES[gate]}: ${gate}`)], rows, { rules: true });
}

function differencesTable(results: Result[], seed: number): string {
  const resampler = new Resampler(seed);
  const cell = (one?: Difference): string =>
    one ? `${signed(one.value)}${one.interval ? ` ${span(one.interval, signed)}` : ""}` : "";
  const rows = results.flatMap((first, index) =>
    results.slice(index + 1).map((second) => {
      const { apc, capability, worstRetention } = compare(first, second, resampler);
      return [`${first.method} − ${second.method}`, ...[apc, capability, worstRetention].map(cell)];
    }),
  );
  return table(["Paired difference", "APC", "ACC_cap", "Worst retention"], rows);
}

function seedsTable(results: Result[]): string {
  const methods = results.map(({ method }) => method);
  const rows = results
    .toSorted((a, b) => methods.indexOf(a.method) - methods.indexOf(b.method))
    .map(({ method, extraction, layer, alpha, deltaApc, gates }) => {
      return [
        method,
        `${extraction?.seed}`,
        layer ?? "",
        alpha ?? "",
        signed(deltaApc),
        ...GATES.map((gate) => gates[gate]),
      ];
    });
  return table(["Method", "Seed", "Layer", "α", "ΔAPC", ...GATES.map((gate) => GATE_NAMES[gate])], rows);
}

function warnings(results: Result[]): string[] {
  return groupFlags(results).map(
    ({ who, message }) =>
      `! ${wrapAnsi(who ? `${who}: ${message}` : message, PAGE_WIDTH - 2).replaceAll("\n", "\n  ")}`,
  );
}
