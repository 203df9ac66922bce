import { concludeExploration } from "../../verdict/exploration.js";
import { GATES } from "../../verdict/gates.js";
import { GATE_NAMES } from "../../verdict/wording.js";
import { change, exact, level } from "../wording.js";
import { type Entry, rowOf } from "./entry.js";
import { type Cell, figure, type Table } from "./table.js";

export function explorationTable(entries: Entry[]): Table {
  const explored = entries.flatMap((entry) => {
    const { task, method } = entry.result;
    const exploration = entry.record.explorations?.find((one) => one.task === task && one.method === method);
    return exploration ? [{ entry, exploration }] : [];
  });
  const rows = explored.flatMap(({ entry, exploration: { points, pick } }) =>
    points.map((point, index) =>
      rowOf(entry, [
        ["Layer", figure(point.layer, exact)],
        ["α", figure(point.alpha, exact)],
        ["APC", figure(point.apc, level)],
        ["ΔAPC", figure(point.deltaApc, change)],
        ["VAR", figure(point.var, level)],
        ["ΔACC_cap", figure(point.deltaAccCap, change)],
        ["Worst retention", figure(point.worstRetention, level)],
        ...GATES.map((gate): [string, Cell] => [GATE_NAMES[gate], point.gates[gate]]),
        ["Note", [index === pick && "picked", point.isWrecked && "hardly answers"].filter(Boolean).join(", ")],
      ]),
    ),
  );
  const notes = explored.map(
    ({ exploration }) => `${exploration.task}, ${exploration.method}: ${concludeExploration(exploration)}`,
  );
  return { name: "exploration", title: "Explored layers and strengths", notes, rows };
}
