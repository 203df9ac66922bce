import wrapAnsi from "wrap-ansi";
import { range, signed } from "../../base/numbers.js";
import { chunks, unique } from "../../base/records.js";
import { GATES } from "../../evidence/result.js";
import { rulesOf } from "../../readouts/parts.js";
import {
  concludeExploration,
  type Exploration,
  type ExploredPoint,
  isMap,
  namePoint,
} from "../../verdict/exploration.js";
import { SIGNS } from "../wording.js";
import { aligned, wrap } from "./layout.js";
import { table } from "./table.js";

const LAYERS_ACROSS = 5;

const LEADERS = 4;

/** The settings that lasted longest. The report has them all. */
function describeRace(exploration: Exploration): string {
  const { points, pick } = exploration;
  const others = points.filter((_, index) => index !== pick).sort((a, b) => b.items - a.items || b.apc - a.apc);
  const rows = [points[pick], ...others.slice(0, LEADERS - 1)].map((point) => [
    (point === points[pick] ? "★ " : "  ") + namePoint(point),
    `${point.items}`,
    ...[point.apc, point.broken ?? 0].map((value) => value.toFixed(2)),
    ...[point.deltaSolved ?? null, point.deltaAccCap].map((value) => (value === null ? "–" : signed(value))),
  ]);
  return [
    ...wrap(concludeExploration(exploration)),
    ...aligned([["", "Items", "Score", "Broken", "ΔSolved", "ΔACC_cap"], ...rows]),
    "",
  ].join("\n");
}

/** A column for each layer, and a row for each strength. */
export function describeExploration(exploration: Exploration): string {
  const { task, method, points, pick } = exploration;
  if (!isMap(exploration)) return describeRace(exploration);
  const columns = unique(points.map(({ layer }) => layer)).map((layer) =>
    points.filter((point) => point.layer === layer),
  );
  const isShared = columns.every(({ length }) => length === unique(points.map(({ alpha }) => alpha)).length);
  const cell = (point?: ExploredPoint): string => {
    if (!point) return "";
    const { alpha, deltaApc, deltaAccCap, worstRetention, gates, isWrecked } = point;
    const marks =
      GATES.map((gate) => SIGNS[gates[gate]]).join("") + (isWrecked ? "†" : "") + (point === points[pick] ? " ★" : "");
    const costs = `${deltaAccCap === null ? "–" : signed(deltaAccCap)} ${worstRetention?.toFixed(2) ?? "–"}`;
    return `${isShared ? "" : `α ${alpha}\n`}${signed(deltaApc)} ${marks}\n${costs}`;
  };
  const tables = chunks(columns, LAYERS_ACROSS).map((some) => {
    const rows = range(Math.max(...some.map(({ length }) => length))).map((row) => [
      isShared ? `${some[0][row].alpha}` : row + 1,
      ...some.map((column) => cell(column[row])),
    ]);
    return table([isShared ? "α" : "", ...some.map(([{ layer }]) => `Layer ${layer}`)], rows);
  });
  const { names, harm } = rulesOf(exploration);
  const legend = `${names.change} and Gates 1 to 3, above ΔACC_cap and worst retention. ★ selected, † ${harm}.`;
  return [`${task}, ${method}, explored`, legend, ...tables, wrapAnsi(concludeExploration(exploration), 100), ""].join(
    "\n",
  );
}
