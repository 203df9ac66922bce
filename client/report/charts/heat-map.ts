import * as Plot from "@observablehq/plot";
import { range } from "../../base/numbers.js";
import { CHART_WIDTH, type Chart, draw, widthOf } from "./draw.js";

export interface HeatCell {
  text: string;
  detail?: string;
  /** From −1 to 1. The sign picks the hue, and the text always carries it too. */
  shade: number;
  isMarked?: boolean;
}

export const NO_CELL: HeatCell = { text: "–", shade: 0 };

export type HeatRow = [label: string, cells: HeatCell[]];

/** The page shows its cells as a table, which fits any screen. The picture is for saving. */
export interface HeatMap extends Chart {
  subtitle: string;
  /** The first is that of the rows' labels. */
  headings: string[];
  rows: HeatRow[];
}

/** The least difference that gets the full shade, so that noise stays pale. */
export const FULL_SHADE = 0.2;

export const hueOf = ({ shade }: HeatCell): string => (shade < 0 ? "var(--series-1)" : "var(--series-0)");
/** Never so strong that the text on it loses its contrast. */
export const opacityOf = ({ shade }: HeatCell): number => 0.05 + 0.45 * Math.min(1, Math.abs(shade));

export function heatMap(title: string, subtitle: string, headings: string[], rows: HeatRow[]): HeatMap {
  const columns = headings.slice(1);
  const cells = rows.flatMap(([, own], y) => own.map((cell, x) => ({ ...cell, x, y })));
  const marginLeft = widthOf(rows.map(([label]) => label)) + 16;
  const at = { x: "x", y: "y" };
  const band = { type: "band", padding: 0, tickSize: 0, label: null } as const;
  const withDetail = cells.filter(({ detail }) => detail);
  const cellWidth = widthOf([...columns, ...cells.flatMap(({ text, detail = "" }) => [text, detail])]) + 20;
  const chart = draw(title, subtitle, {
    width: Math.max(CHART_WIDTH, marginLeft + columns.length * cellWidth + 4),
    height: 68 + rows.length * 46 + 4,
    marginTop: 68,
    marginBottom: 4,
    marginLeft,
    marginRight: 4,
    x: { ...band, axis: "top", domain: range(columns.length), tickFormat: (x) => columns[x] },
    y: { ...band, domain: range(rows.length), tickFormat: (y) => rows[y][0] },
    opacity: { type: "identity" },
    marks: [
      Plot.cell(cells, { ...at, inset: 2, rx: 3, fill: hueOf, fillOpacity: opacityOf }),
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
  return { ...chart, subtitle, headings, rows };
}
