import * as Plot from "@observablehq/plot";
import { range } from "../../base/numbers.js";
import type { Interval } from "../../evidence/resampler.js";
import { linesOf } from "../lines.js";
import { type Chart, draw, type Look, MUTED, widthOf } from "./draw.js";

/** One line of a chart that is read across: a name, a mark, and its figure in words. */
export interface ChartRow {
  label: string;
  look: Look;
  value: number;
  text: string;
  interval?: Interval;
  /** Drawn as an outline. */
  hollow?: boolean;
  tooltip?: string;
}

const LINE_HEIGHT = 12;
const BAR_HEIGHT = 16;
const LABEL_CHARACTERS = 14;

const place = (_: ChartRow, index: number): number => index;
const labelLines = ({ label }: ChartRow): string[] => linesOf(label, LABEL_CHARACTERS);
const rowHeightOf = (rows: ChartRow[]): number =>
  LINE_HEIGHT * (1 + Math.max(...rows.map((row) => labelLines(row).length)));
const colour = ({ look }: ChartRow): string => look.colour;
const fill = (row: ChartRow): string => (row.hollow ? "var(--paper)" : colour(row));
const tooltip = ({ label, text, tooltip }: ChartRow): string => `${label}: ${tooltip ?? text}`;

/** Points with their intervals. The side of `bound` that passes is shaded. */
export function intervalChart(
  title: string,
  subtitle: string,
  rows: ChartRow[],
  bound: number,
  passes: "above" | "below",
): Chart {
  const values = [bound, ...rows.flatMap(({ value, interval }) => [value, ...(interval ?? [])])];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const padding = (high - low || 0.1) * 0.12;
  const domain: Interval = [low < 0 ? low - padding : Math.max(0, low - padding), high + padding];
  return drawRows(title, subtitle, rows, { domain }, [
    Plot.rectX([bound], { x1: bound, x2: domain[passes === "above" ? 1 : 0], fill: "var(--zone)" }),
    Plot.ruleX([bound], { strokeDasharray: "4 3" }),
    whiskers(rows, colour),
    Plot.dot(rows, {
      x: "value",
      y: place,
      r: 4.5,
      symbol: ({ look }: ChartRow) => look.symbol,
      fill,
      stroke: colour,
      title: tooltip,
    }),
  ]);
}

/** Bars from zero, with a dashed line at `reference`. */
export function barChart(
  title: string,
  subtitle: string,
  rows: ChartRow[],
  domain?: Interval,
  reference?: number,
): Chart {
  const inset = (rowHeightOf(rows) - BAR_HEIGHT) / 2;
  const bars = {
    x1: 0,
    x2: "value",
    y: place,
    insetTop: inset,
    insetBottom: inset,
    fill,
    stroke: colour,
    title: tooltip,
  };
  const isFlat = rows.every(({ value }) => value === 0);
  return drawRows(title, subtitle, rows, { domain: domain ?? (isFlat ? [0, 1] : undefined), nice: true }, [
    Plot.barX(rows, bars),
    whiskers(rows, "currentColor"),
    Plot.ruleX([0], { stroke: MUTED }),
    reference === undefined ? null : Plot.ruleX([reference], { strokeDasharray: "4 3" }),
  ]);
}

function whiskers(rows: ChartRow[], stroke: Plot.ChannelValueSpec): Plot.Markish {
  const end = (side: number) => (row: ChartRow) => row.interval?.[side];
  return Plot.ruleY(rows, { y: place, x1: end(0), x2: end(1), stroke, strokeWidth: 2 });
}

function drawRows(
  title: string,
  subtitle: string,
  rows: ChartRow[],
  x: Plot.ScaleOptions,
  marks: Plot.Markish[],
): Chart {
  const labels = rows.map(labelLines);
  const marginLeft = widthOf(labels.flat()) + 16;
  const marginRight = widthOf(rows.map(({ text }) => text)) + 18;
  return draw(title, subtitle, {
    height: 46 + rows.length * rowHeightOf(rows) + 26,
    marginTop: 46,
    marginBottom: 26,
    marginLeft,
    marginRight,
    x: { type: "linear", label: null, ticks: 3, grid: true, ...x },
    y: {
      type: "band",
      domain: range(rows.length),
      padding: 0,
      tickSize: 0,
      tickFormat: (index) => labels[index].join("\n"),
    },
    marks: [...marks, Plot.text(rows, { y: place, text: "text", frameAnchor: "right", textAnchor: "start", dx: 10 })],
  });
}
