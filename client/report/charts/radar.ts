import * as Plot from "@observablehq/plot";
import type { Result } from "../../verdict/result.js";
import { level, UNSTEERED, unique } from "../wording.js";
import { againstUnsteered } from "./bar-charts.js";
import { type Chart, draw, type Looks, MUTED, UNSTEERED_LOOK, widthOf } from "./draw.js";

type Metric = "acc" | "apc";

const FEWEST_SPOKES = 3;
const RADIUS = 135;
const RINGS = [0.25, 0.5, 0.75, 1];
const LEGEND_ROW = 20;

/** ACC and APC over the tasks. Too few tasks to span a radar get bars. */
export function taskCharts(results: Result[], looks: Looks): Chart[] {
  const tasks = unique(results.map(({ task }) => task));
  const metrics: Metric[] = ["acc", "apc"];
  if (tasks.length >= FEWEST_SPOKES) return metrics.map((metric) => radar(results, tasks, metric, looks));
  return tasks.flatMap((task) => {
    const own = results.filter((result) => result.task === task);
    return metrics.map((metric) => {
      const values = own.map(({ method, steered }) => ({ method, value: steered[metric] }));
      const subtitle = `${task}: ${own[0].items.length} clean test items`;
      return againstUnsteered(metric.toUpperCase(), subtitle, own[0].base[metric], values, looks);
    });
  });
}

function radar(results: Result[], tasks: string[], metric: Metric, looks: Looks): Chart {
  const at = (spoke: number, value: number): { x: number; y: number } => {
    const angle = (2 * Math.PI * spoke) / tasks.length;
    return { x: RADIUS * value * Math.sin(angle), y: -RADIUS * value * Math.cos(angle) };
  };
  const over = (value: (own: Result[]) => number | undefined): number[] =>
    tasks.map((task) => value(results.filter((result) => result.task === task)) ?? Number.NaN);
  const series = [
    { name: UNSTEERED, look: UNSTEERED_LOOK, values: over(([{ base }]) => base[metric]) },
    ...unique(results.map(({ method }) => method)).map((name) => ({
      name,
      look: looks(name),
      values: over((own) => own.find(({ method }) => method === name)?.steered[metric]),
    })),
  ];

  const reach = Math.max(260, RADIUS + 20 + widthOf(tasks));
  const legendColumn = 60 + widthOf(series.map(({ name }) => name));
  const perLine = Math.max(1, Math.floor((2 * reach - 20) / legendColumn));
  const [top, bottom] = [-RADIUS - 26, RADIUS + 44 + LEGEND_ROW * Math.ceil(series.length / perLine)];
  const xy = { x: "x", y: "y" };
  const outline = (values: number[]) => [...values, values[0]].map((value, spoke) => at(spoke, value));

  const seriesMarks = series.map(({ name, look: { colour, symbol, dashes }, values }, index) => {
    const line = { ...xy, stroke: colour, strokeWidth: 1.75, strokeDasharray: dashes };
    const dot = { ...xy, r: 3.5, symbol, fill: colour, stroke: colour };
    const points = values.map((value, i) => ({ ...at(i, value), tooltip: `${name}, ${tasks[i]}: ${level(value)}` }));
    const x = 20 - reach + (index % perLine) * legendColumn;
    const y = RADIUS + 48 + LEGEND_ROW * Math.floor(index / perLine);
    return [
      Plot.line(outline(values), line),
      Plot.dot(points, { ...dot, title: "tooltip" }),
      Plot.line(
        [
          { x, y },
          { x: x + 38, y },
        ],
        line,
      ),
      Plot.dot([{ x: x + 19, y }], dot),
      Plot.text([name], { x: x + 44, y, textAnchor: "start" }),
    ];
  });
  const spokeMarks = tasks.map((task, spoke) => {
    const [end, label] = [at(spoke, 1), at(spoke, 1.09)];
    const textAnchor = Math.abs(end.x) < 1 ? "middle" : end.x > 0 ? "start" : "end";
    return [
      Plot.line([at(0, 0), end], { ...xy, stroke: "var(--rule)", strokeWidth: 1 }),
      Plot.text([task], { ...label, textAnchor }),
    ];
  });
  return draw(`${metric.toUpperCase()} over the tasks`, "Clean test items. The centre is 0.", {
    width: 2 * reach,
    height: 44 + bottom - top,
    marginTop: 44,
    marginLeft: 0,
    marginRight: 0,
    marginBottom: 0,
    x: { domain: [-reach, reach], axis: null },
    y: { domain: [bottom, top], axis: null },
    marks: [
      RINGS.map((ring) => Plot.line(outline(tasks.map(() => ring)), { ...xy, stroke: "var(--rule)", strokeWidth: 1 })),
      spokeMarks,
      Plot.text(RINGS, {
        x: 4,
        y: (ring) => -RADIUS * ring,
        dy: 7,
        text: String,
        textAnchor: "start",
        fontSize: 10,
        fill: MUTED,
      }),
      seriesMarks,
    ],
  });
}
