import wrapAnsi from "wrap-ansi";
import { signed } from "../../base/numbers.js";
import { groupBy, unique } from "../../base/records.js";
import { Resampler } from "../../evidence/resampler.js";
import type { Verdict } from "../../evidence/result.js";
import { GATE_LABELS, GATE_NAMES, GATES } from "../../evidence/result.js";
import { isBeyondPaper, rulesOf, titleOf, verdictsOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { nameAction } from "../../vectors/operations.js";
import { compare } from "../../verdict/compare.js";
import { groupFlags } from "../../verdict/group-flags.js";
import { byTitle, carryOver, describeScope, describeScorer, doubtOf, signOf } from "../standing.js";
import { cellText, figure } from "../tables/table.js";
import { describeJudged, describePositions, layersOf, marksOf } from "../wording.js";
import { describeExploration } from "./exploration-text.js";
import { figuresTable } from "./figures-table.js";
import { hanging, wrap } from "./layout.js";
import { legendFor } from "./legend.js";
import { table } from "./table.js";

const [LAYER_WIDTH, GATE_WIDTH] = [12, 22];

/** For --verbose. For each task and readout: the verdicts, their figures, and only the warnings that apply. */
export function describeRun(record: RunRecord): string {
  const { published, model, settings, explorations = [] } = record;
  const all = verdictsOf(record.results);
  const describeTask = (own: Verdict[]): string => {
    const title = titleOf(own[0]);
    const again = verdictsOf(record.repeats).filter((one) => titleOf(one) === title);
    const marks = unique(own.flatMap(marksOf)).filter((mark) => mark !== "demonstration");
    const notes = [
      ...describeScorer(own[0]),
      ...own.flatMap((one) => (one.scorer && carryOver(one, all) ? `${one.method}: ${carryOver(one, all)}` : [])),
      ...groupFlags(own).map(({ who, message }) => (who ? `${who}: ${message}` : message)),
    ];
    return [
      ...explorations.filter((one) => titleOf(one) === title).map(describeExploration),
      `${title} on ${model.model} (${model.precision})${marks.length > 0 ? `: ${marks.join(", ")}` : ""}`,
      ...wrap(`${describeScope(own[0])}. ${describePositions(own)}`),
      ...own.filter(({ alpha }) => alpha === null).flatMap((one) => wrap(`${one.method}: ${describeJudged(one)}`)),
      verdictTable(own),
      figuresTable(own, published),
      ...(own.length > 1 && own.some(isBeyondPaper) ? [differencesTable(own, settings.seed)] : []),
      ...(again.length > 0 ? [seedsTable([...own, ...again])] : []),
      ...notes.flatMap((note) => hanging("! ", note)),
    ].join("\n");
  };
  const tables = byTitle(all).map(describeTask).join("\n\n");
  const notes = (record.warnings ?? []).flatMap((warning) => hanging("! ", warning));
  return ["", tables, "", ...notes, ...legendFor(tables)].join("\n");
}

/** Each gate's outcome is in the paper's words, with all its reasons. */
function verdictTable(verdicts: Verdict[]): string {
  const rows = verdicts.map((verdict) => [
    [verdict.method, nameAction(verdict) && `${nameAction(verdict)}, at ${verdict.positions}`]
      .filter(Boolean)
      .join("\n"),
    wrapAnsi(layersOf(verdict), LAYER_WIDTH),
    verdict.alpha ?? "",
    ...GATES.map((gate) => {
      const [label, doubt] = [GATE_LABELS[gate][verdict.gates[gate]], doubtOf(verdict, gate)];
      const lines = [`${signOf(verdict, gate)} ${label}`, ...verdict.reasons[gate], ...(doubt ? [`(${doubt})`] : [])];
      return wrapAnsi(lines.join("\n"), GATE_WIDTH);
    }),
  ]);
  return table(["Method", "Layer", "α", ...GATES.map((gate) => `${GATE_NAMES[gate]}: ${gate}`)], rows, { rules: true });
}

function differencesTable(verdicts: Verdict[], seed: number): string {
  const resampler = new Resampler(seed);
  const names = [rulesOf(verdicts[0]).names.level, "ACC_cap", "Worst retention"];
  const rows = verdicts.flatMap((first, index) =>
    verdicts.slice(index + 1).map((second) => {
      const differences = compare(first, second, resampler);
      const cells = names.map((name) => differences.find((one) => one.name === name));
      return [
        `${first.method} − ${second.method}`,
        ...cells.map((one) => (one ? cellText(figure(one.value, signed, one.interval)) : "")),
      ];
    }),
  );
  return table(["Paired difference", ...names], rows);
}

function seedsTable(verdicts: Verdict[]): string {
  const rows = groupBy(verdicts, ({ method }) => [method])
    .flat()
    .map(({ method, extraction, layer, alpha, deltaApc, gates }) => {
      return [
        method,
        extraction?.seed ?? "",
        layer ?? "",
        alpha ?? "",
        signed(deltaApc),
        ...GATES.map((gate) => gates[gate]),
      ];
    });
  const { change } = rulesOf(verdicts[0]).names;
  return table(["Method", "Seed", "Layer", "α", change, ...GATES.map((gate) => GATE_NAMES[gate])], rows);
}
