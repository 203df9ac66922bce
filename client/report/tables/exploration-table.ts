import { GATE_NAMES, GATES } from "../../evidence/result.js";
import { rulesOf, titleOf } from "../../readouts/parts.js";
import { layerLabel } from "../../vectors/layers.js";
import { concludeExploration } from "../../verdict/exploration.js";
import { change, exact, level } from "../wording.js";
import { type Entry, rowOf } from "./entry.js";
import { type Cell, figure, type Table } from "./table.js";

export function explorationTable(entries: Entry[]): Table {
  const explored = entries.flatMap((entry) => {
    const { result, record } = entry;
    const exploration = record.explorations?.find(
      (one) => titleOf(one) === titleOf(result) && one.method === result.method,
    );
    return exploration ? [{ entry, exploration }] : [];
  });
  const rows = explored.flatMap(({ entry, exploration: { points, pick } }) =>
    points.map((point, index) =>
      rowOf(point.method === entry.result.method ? entry : { ...entry, method: point.method }, [
        ["Items", figure(point.items, exact)],
        [
          "Layer",
          point.layers ? layerLabel({ layer: point.layers[0], layers: point.layers }) : figure(point.layer, exact),
        ],
        ["α", figure(point.alpha, exact)],
        [rulesOf(entry.result).names.level, figure(point.apc, level)],
        [rulesOf(entry.result).names.change, figure(point.deltaApc, change)],
        ["VAR", figure(point.var, level)],
        ["Broken", figure(point.broken, level)],
        ["ΔSolved", figure(point.deltaSolved, change)],
        ["ΔACC_cap", figure(point.deltaAccCap, change)],
        ["Worst retention", figure(point.worstRetention, level)],
        ...GATES.map((gate): [string, Cell] => [GATE_NAMES[gate], point.gates[gate]]),
        [
          "Note",
          [index === pick && "selected", point.isWrecked && rulesOf(entry.result).harm].filter(Boolean).join(", "),
        ],
      ]),
    ),
  );
  const notes = explored.map(
    ({ exploration }) => `${exploration.task}, ${exploration.method}: ${concludeExploration(exploration)}`,
  );
  return { name: "exploration", title: "Explored layers and strengths", notes, rows };
}
