import * as Plot from "@observablehq/plot";
import type { Interval } from "../../evidence/resampler.js";
import type { CalibrationPoint } from "../../vectors/steering-vector.js";
import { exact, level } from "../wording.js";
import { axis, curve } from "./curves.js";
import { CHART_WIDTH, type Chart, draw, looksFor } from "./draw.js";

/** What a run measured of one row at several strengths. */
export interface Strengths {
  /** The name of the points' `apc`. */
  name: string;
  /** Which items they were measured on. */
  source: string;
  points: CalibrationPoint[];
}

const MARGINS = { marginLeft: 34, marginRight: 14 };
/** The shares of the chart's width that are left and right of its axis, so that a slider can line up with it. */
export const STRENGTH_MARGINS = Object.values(MARGINS).map((margin) => margin / CHART_WIDTH);

/** The score and the share of broken answers against α, in one chart. */
export function strengthChart({ name, source, points }: Strengths, domain: Interval, judged?: number): Chart {
  const fields = points.some(({ broken }) => broken !== undefined) ? (["apc", "broken"] as const) : (["apc"] as const);
  const labels = { apc: name, broken: "broken answers" };
  const looks = looksFor([...fields]);
  const marks = fields.flatMap((field) => {
    const own = points.map(({ alpha, [field]: y = 0 }) => {
      return { x: alpha, y, tooltip: `α = ${exact(alpha)}: ${labels[field]} ${level(y)}` };
    });
    return curve(own, looks(field), field === "apc" ? judged : undefined);
  });
  return draw("What the run measured", `${source}${judged === undefined ? "" : " The dashed line is the judged α."}`, {
    ...{ ...MARGINS, height: 190, marginTop: 54, marginBottom: 24 },
    keys: fields.map((field) => ({ label: labels[field], look: looks(field) })),
    x: { ...axis("α"), label: null, inset: 0, domain, ticks: 6 },
    y: { domain: [0, 1], label: null, grid: true, ticks: 2 },
    marks: [Plot.ruleX(judged === undefined ? [] : [judged], { strokeDasharray: "4 3" }), ...marks],
  });
}
