import * as Plot from "@observablehq/plot";
import { unique } from "../../base/records.js";
import { rulesOf } from "../../readouts/parts.js";
import type { Exploration, ExploredPoint } from "../../verdict/exploration.js";
import { namePoint } from "../../verdict/exploration.js";
import { change, level } from "../wording.js";
import type { Chart, Looks } from "./draw.js";
import { draw, MUTED } from "./draw.js";

/** Every explored setting. The best are at the top left. */
export function effectAgainstCost({ points, pick, readout }: Exploration, looks: Looks): Chart {
  const methods = unique(points.map(({ method }) => method));

  const most = Math.max(...points.map(({ items }) => items));
  const at = { x: "cost", y: "deltaApc" };
  const marks = methods.flatMap((method) => {
    const own = points.filter((point) => point.method === method);
    const { colour, symbol } = looks(method);
    const fill = ({ items }: ExploredPoint): string => (items < most ? "var(--paper)" : colour);
    return [
      Plot.dot(own, {
        ...at,
        r: 4,
        symbol,
        stroke: colour,
        fill,
        title: (point) =>
          `${namePoint(point)}: ${change(point.deltaApc)} at a cost of ${level(point.cost)}, on ${point.items} items`,
      }),
    ];
  });
  const dropped = points.some(({ items }) => items < most) ? " A hollow point was dropped early, on fewer items." : "";
  return draw(
    `Effect (${rulesOf({ readout }).names.change}) against cost`,
    `The best settings are at the top left, and the ring marks the selected one.${dropped}`,
    {
      ...{ height: 300, marginTop: 62, marginBottom: 40, marginRight: 20 },
      keys: methods.map((label) => ({ label, look: looks(label) })),
      x: {
        label: "cost: the largest harm that Gate 2 measured",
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
