import { unique } from "../../base/records.js";
import type { Gate } from "../../evidence/result.js";
import { GATE_NAMES } from "../../evidence/result.js";
import { rulesOf } from "../../readouts/parts.js";
import type { Exploration, ExploredPoint } from "../../verdict/exploration.js";
import { change, exact, level, type Show } from "../wording.js";
import { type HeatCell, type HeatMap, heatMap } from "./heat-map.js";

const MAPS: [name: string, Gate, read: (point: ExploredPoint) => number | null, Show, neutral: number][] = [
  ["Effect", "controllability", ({ deltaApc }) => deltaApc, change, 0],
  ["Capability, ΔACC_cap", "utility", ({ deltaAccCap }) => deltaAccCap, change, 0],
  ["Worst retention", "robustness", ({ worstRetention }) => worstRetention, level, 1],
];

/** A row for each layer. Where the layers' strengths differ, as for set and cap, each cell names its own. */
export function explorationMaps({ task, method, points, pick, readout }: Exploration): HeatMap[] {
  const rows = unique(points.map(({ layer }) => layer)).map((layer) => points.filter((point) => point.layer === layer));
  const alphas = unique(points.map(({ alpha }) => alpha));
  const isShared = rows.every(({ length }) => length === alphas.length);
  const longest = rows.reduce((a, b) => (b.length > a.length ? b : a));
  const columns = longest.map(({ alpha }, index) => (isShared ? `α ${exact(alpha as number)}` : `${index + 1}`));
  const wrecked = points.some(({ isWrecked }) => isWrecked) ? `, and † means that ${rulesOf({ readout }).harm}` : "";
  return MAPS.filter(([, , read]) => read(points[0]) !== null).map(([name, gate, read, show, neutral]) => {
    const largest = Math.max(0.2, ...points.map((point) => Math.abs((read(point) as number) - neutral)));
    const cellOf = (point: ExploredPoint): HeatCell => ({
      text: show(read(point) as number) + (point === points[pick] ? " ★" : point.isWrecked ? " †" : ""),
      detail: isShared ? undefined : `α ${exact(point.alpha as number)}`,
      shade: ((read(point) as number) - neutral) / largest,
      isMarked: point.gates[gate] === "pass",
    });
    const subtitle = `${task}. An outlined cell passes ${GATE_NAMES[gate]}. ★ marks the selected setting${wrecked}.`;
    const cells = rows.map((row): [string, HeatCell[]] => [`layer ${row[0].layer}`, row.map(cellOf)]);
    return heatMap(`${method}: ${name}`, subtitle, ["Layer", ...columns], cells);
  });
}
