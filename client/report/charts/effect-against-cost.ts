import * as Plot from "@observablehq/plot";
import { unique } from "../../base/records.js";
import { rulesOf } from "../../readouts/parts.js";
import type { Exploration, ExploredPoint } from "../../verdict/exploration.js";
import { namePoint } from "../../verdict/exploration.js";
import { change } from "../wording.js";
import type { Chart } from "./draw.js";
import { draw, looksFor, MUTED } from "./draw.js";

/** Every explored setting. The best are at the top left. */
export function effectAgainstCost({ points, pick, readout }: Exploration): Chart {
  const methods = unique(points.map(({ method }) => method));
  const looks = looksFor(methods);
  const most = Math.max(...points.map(({ items }) => items));
  const at = { x: "cost", y: "deltaApc" };
  const marks = methods.flatMap((method) => {
    const own = points.filter((point) => point.method === method);
    const { colour, symbol } = looks(method);
    const fill = ({ items }: ExploredPoint): string => (items < most ? "var(--paper)" : colour);
    const top = own.reduce((a, b) => (b.deltaApc > a.deltaApc ? b : a));
    return [
      Plot.dot(own, {
        ...at,
        r: 4,
        symbol,
        stroke: colour,
        fill,
        title: (point) => `${namePoint(point)}: ${change(point.deltaApc)} on ${point.items} items`,
      }),
      Plot.text([top], { ...at, text: () => method, fill: colour, textAnchor: "start", dx: 12 }),
    ];
  });
  return draw(
    `${rulesOf({ readout }).names.change} against cost`,
    "Ring: selected. Hollow: dropped early. Cost is the largest harm that Gate 2 measured.",
    {
      ...{ height: 280, marginTop: 74, marginBottom: 40, marginRight: 90 },
      x: {
        label: "cost",
        labelAnchor: "center",
        labelArrow: false,
        labelOffset: 34,
        inset: 10,
        ticks: 4,
        domain: [0, Math.max(0.1, ...points.map(({ cost }) => cost))],
      },
      y: { label: null, grid: true, ticks: 4, nice: true },
      marks: [
        Plot.ruleY([0], { stroke: MUTED }),
        ...marks,
        Plot.dot([points[pick]], { ...at, r: 9, strokeWidth: 1.75 }),
      ],
    },
  );
}
