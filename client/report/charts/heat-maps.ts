import * as Plot from "@observablehq/plot";
import { range } from "../../base/numbers.js";
import { gateInputs } from "../../verdict/gate-inputs.js";
import { decideGates } from "../../verdict/gates.js";
import { excludesZero, type Interval } from "../../verdict/resampler.js";
import type { Result } from "../../verdict/result.js";
import type { Thresholds } from "../../verdict/thresholds.js";
import { change, level, span, stressorsOf, UNSTEERED } from "../wording.js";
import { type Chart, draw, widthOf } from "./draw.js";

export interface HeatCell {
  text: string;
  detail?: string;
  /** From −1 to 1. The sign picks the hue, and the text always carries it too. */
  shade: number;
  isMarked?: boolean;
}

/** The least difference that gets the full shade, so that noise stays pale. */
const FULL_SHADE = 0.2;

type HeatRow = [label: string, cells: HeatCell[]];

/** One task's APC, with the unsteered model's above the methods', and then the effect that is left. */
export function stressCharts(results: Result[], thresholds: Thresholds): Chart[] {
  const stressors = stressorsOf(results);
  if (stressors.length === 0) return [];
  const [{ task, base }] = results;
  const stressed = stressors.map((name) => results.flatMap(({ stress }) => stress[name] ?? [])[0]);
  const columns = ["clean", ...stressors.map((name, i) => (stressed[i].unreadable ? `${name} †` : name))];
  const rowsOf = (clean: (result: Result) => HeatCell, under: (result: Result, name: string) => HeatCell): HeatRow[] =>
    results.map((result) => {
      const gap = (name: string): string => (name in result.notApplicable ? "not applicable" : "not measured");
      const cells = stressors.map((name) =>
        result.stress[name] ? under(result, name) : { text: gap(name), shade: 0 },
      );
      return [result.method, [clean(result), ...cells]];
    });

  const apcs = results
    .flatMap(({ base, steered, stress }) => [base, steered, ...Object.values(stress).flatMap((one) => [one, one.base])])
    .map(({ apc }) => apc);
  const lowest = Math.min(...apcs);
  const spread = Math.max(FULL_SHADE, Math.max(...apcs) - lowest);
  const apcCell = (apc: number): HeatCell => ({ text: level(apc), shade: (apc - lowest) / spread });
  const apcRows = rowsOf(
    ({ steered }) => apcCell(steered.apc),
    (result, name) => {
      const { apc, retention } = result.stress[name];
      const alone = decideGates({ ...gateInputs(result), stressApc: { [name]: apc } }, thresholds);
      const isMarked = alone.gates.robustness === "fail";
      return { ...apcCell(apc), detail: `${isMarked ? "✗" : "✓"} Ret ${level(retention)}`, isMarked };
    },
  );
  const unsteered: HeatRow = [UNSTEERED, [base, ...stressed.map((one) => one.base)].map(({ apc }) => apcCell(apc))];

  const effects = results.flatMap((result) =>
    [result, ...Object.values(result.stress)].map(({ deltaApc }) => deltaApc),
  );
  const largest = Math.max(FULL_SHADE, ...effects.map(Math.abs));
  const effectCell = (effect: number, interval: Interval | null): HeatCell => {
    const isMarked = excludesZero(interval);
    return {
      text: change(effect),
      detail: interval ? span(interval, change) : undefined,
      shade: effect / largest,
      isMarked,
    };
  };
  const effectRows = rowsOf(
    ({ deltaApc, intervals }) => effectCell(deltaApc, intervals.deltaApc),
    ({ stress }, name) => effectCell(stress[name].deltaApc, stress[name].deltaApcInterval),
  );
  const unreadable = stressed.some((one) => one.unreadable) ? " † The unsteered model cannot read these prompts." : "";
  return [
    heatMap(
      "APC under stress",
      `${task}. Outlined: retention is below ${thresholds.retention}.${unreadable}`,
      columns,
      [unsteered, ...apcRows],
    ),
    heatMap(
      "ΔAPC under stress",
      `${task}: steered less unsteered. Outlined: the 95% interval excludes 0.${unreadable}`,
      columns,
      effectRows,
    ),
  ];
}

export function heatMap(
  title: string,
  subtitle: string,
  columns: string[],
  rows: HeatRow[],
  cellWidth: number = 153,
): Chart {
  const cells = rows.flatMap(([, own], y) => own.map((cell, x) => ({ ...cell, x, y })));
  const marginLeft = widthOf(rows.map(([label]) => label).concat(UNSTEERED)) + 16;
  const at = { x: "x", y: "y" };
  const band = { type: "band", padding: 0, tickSize: 0, label: null } as const;
  const withDetail = cells.filter(({ detail }) => detail);
  return draw(title, subtitle, {
    width: marginLeft + columns.length * Math.max(cellWidth, widthOf(columns) + 12) + 4,
    height: 68 + rows.length * 46 + 4,
    marginTop: 68,
    marginBottom: 4,
    marginLeft,
    marginRight: 4,
    x: { ...band, axis: "top", domain: range(columns.length), tickFormat: (x) => columns[x] },
    y: { ...band, domain: range(rows.length), tickFormat: (y) => rows[y][0] },
    opacity: { type: "identity" },
    marks: [
      Plot.cell(cells, {
        ...at,
        inset: 2,
        rx: 3,
        fill: ({ shade }) => (shade < 0 ? "var(--series-1)" : "var(--series-0)"),
        // Never so strong that the text on it loses its contrast.
        fillOpacity: ({ shade }) => 0.05 + 0.5 * Math.abs(shade),
      }),
      Plot.cell(
        cells.filter(({ isMarked }) => isMarked),
        { ...at, inset: 2.5, rx: 3, stroke: "currentColor", strokeWidth: 1.5 },
      ),
      Plot.text(
        cells.filter(({ detail }) => !detail),
        { ...at, text: "text", fontSize: 13 },
      ),
      Plot.text(withDetail, { ...at, text: "text", dy: -8, fontSize: 13, fontWeight: 600 }),
      Plot.text(withDetail, { ...at, text: "detail", dy: 9, fontSize: 11 }),
    ],
  });
}
