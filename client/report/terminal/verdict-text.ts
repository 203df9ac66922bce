import wrapAnsi from "wrap-ansi";
import { signed } from "../../base/numbers.js";
import { quizzesOf, type RunRecord } from "../../record/run-record.js";
import { nameAction } from "../../vectors/operations.js";
import { isBeyondPaper } from "../../verdict/evidence.js";
import { GATES } from "../../verdict/gates.js";
import { groupFlags } from "../../verdict/group-flags.js";
import { Resampler } from "../../verdict/resampler.js";
import type { Result } from "../../verdict/result.js";
import { GATE_NAMES } from "../../verdict/wording.js";
import { compare, type Difference } from "../paired.js";
import { describeJudged, describePositions, layersOf, marksOf, span, unique } from "../wording.js";
import { describeExploration } from "./exploration-text.js";
import { figuresTable } from "./figures-table.js";
import { gateCells } from "./gate-cells.js";
import { hanging, PAGE_WIDTH } from "./layout.js";
import { legendFor } from "./legend.js";
import { quizStanding } from "./standing.js";
import { table } from "./table.js";
import { describeWritten } from "./written-text.js";

const LAYER_WIDTH = 12;

/** For --verbose. For each task: the verdicts, their figures, and only the warnings that apply. */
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
      verdictTable(own, again),
      figuresTable(own, published),
      ...(own.length > 1 && own.some(isBeyondPaper) ? [differencesTable(own, settings.seed)] : []),
      ...(again.length > 0 ? [seedsTable([...own, ...again])] : []),
      ...warnings(own),
    ].join("\n");
  };
  const tables = [...unique(results.map(({ task }) => task)).map(describeTask), ...texts].join("\n\n");
  const notes = (record.warnings ?? []).flatMap((warning) => hanging("! ", warning));
  return ["", tables, "", ...notes, ...legendFor(tables)].join("\n");
}

function verdictTable(results: Result[], repeats: Result[]): string {
  const rows = results.map((result) => [
    [result.method, nameAction(result) && `${nameAction(result)}, at ${result.positions}`].filter(Boolean).join("\n"),
    wrapAnsi(layersOf(result), LAYER_WIDTH),
    result.alpha ?? "",
    ...gateCells(quizStanding(result, repeats).marks, result.reasons),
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
  return groupFlags(results).flatMap(({ who, message }) => hanging("! ", who ? `${who}: ${message}` : message));
}
