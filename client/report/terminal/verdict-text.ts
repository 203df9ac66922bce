import wrapAnsi from "wrap-ansi";
import { signed } from "../../base/numbers.js";
import type { RunRecord } from "../../record/run-record.js";
import { layerLabel } from "../../vectors/layers.js";
import { GATES, type Gate } from "../../verdict/gates.js";
import { groupFlags } from "../../verdict/group-flags.js";
import type { Result } from "../../verdict/result.js";
import { GATE_LABELS, GATE_NAMES } from "../../verdict/wording.js";
import { figuresTable } from "./figures-table.js";
import { table } from "./table.js";

const PAGE_WIDTH = 100;
const GATE_WIDTH = 23;
const LAYER_WIDTH = 12;

/** For each task: the verdicts, their figures, and only the warnings that apply. */
export function describeRun({ results, repeats, published, model }: RunRecord): string {
  const describeTask = (task: string): string => {
    const own = results.filter((result) => result.task === task);
    const again = repeats.filter((result) => result.task === task);
    const [{ items, positions, customProtocol }] = own;
    const scope = `${items.length} multiple-choice test items, steered at ${positions} positions`;
    return [
      `${task} on ${model.model} (${model.precision})${customProtocol ? ": custom protocol" : ""}\n${scope}`,
      verdictTable(own),
      figuresTable(own, published),
      ...(again.length > 0 ? [seedsTable([...own, ...again])] : []),
      ...warnings(own),
    ].join("\n");
  };
  return `\n${[...new Set(results.map(({ task }) => task))].map(describeTask).join("\n\n")}`;
}

function verdictTable(results: Result[]): string {
  const cell = ({ gates, reasons, confidence }: Result, gate: Gate): string => {
    const mark = { pass: "✓", fail: "✗", incomplete: "?" }[gates[gate]];
    const lines = [
      `${mark} ${GATE_LABELS[gate][gates[gate]]}`,
      ...reasons[gate],
      ...(confidence[gate].borderline ? ["(borderline)"] : []),
    ];
    return wrapAnsi(lines.join("\n"), GATE_WIDTH);
  };
  const rows = results.map((result) => [
    result.method,
    wrapAnsi(layerLabel(result), LAYER_WIDTH),
    result.alpha,
    ...GATES.map((gate) => cell(result, gate)),
  ]);
  return table(["Method", "Layer", "α", ...GATES.map((gate) => `${GATE_NAMES[gate]}: ${gate}`)], rows, { rules: true });
}

function seedsTable(results: Result[]): string {
  const methods = results.map(({ method }) => method);
  const rows = results
    .toSorted((a, b) => methods.indexOf(a.method) - methods.indexOf(b.method))
    .map(({ method, extraction, layer, alpha, deltaApc, gates }) => {
      return [method, `${extraction?.seed}`, layer, alpha, signed(deltaApc), ...GATES.map((gate) => gates[gate])];
    });
  return table(["Method", "Seed", "Layer", "α", "ΔAPC", ...GATES.map((gate) => GATE_NAMES[gate])], rows);
}

function warnings(results: Result[]): string[] {
  return groupFlags(results).map(
    ({ who, message }) =>
      `! ${wrapAnsi(who ? `${who}: ${message}` : message, PAGE_WIDTH - 2).replaceAll("\n", "\n  ")}`,
  );
}
