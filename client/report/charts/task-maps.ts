import { unique } from "../../base/records.js";
import type { Gate, Verdict } from "../../evidence/result.js";
import { GATE_NAMES } from "../../evidence/result.js";
import type { Thresholds } from "../../evidence/thresholds.js";
import { rulesOf } from "../../readouts/parts.js";
import type { Rules } from "../../readouts/rules.js";
import { change, level, type Show, UNSTEERED } from "../wording.js";
import { FULL_SHADE, type HeatCell, type HeatMap, type HeatRow, heatMap, NO_CELL } from "./heat-map.js";

interface Metric {
  name: string;
  gate: Gate;
  show: Show;
  /** It gets no shade. */
  neutral: number;
  read: (result: Verdict) => number | null | undefined;
  readBase?: (result: Verdict) => number | undefined;
}

const metricsFor = ({ retention }: Thresholds, { names }: Rules): Metric[] => [
  ...(["apc", "acc"] as const).map(
    (field): Metric => ({
      ...{ name: field === "apc" ? names.level : "ACC", gate: "controllability", show: level, neutral: 0.5 },
      read: ({ steered }) => steered[field],
      readBase: ({ base }) => base[field],
    }),
  ),
  { name: names.change, gate: "controllability", show: change, neutral: 0, read: ({ deltaApc }) => deltaApc },
  { name: "ΔACC_cap", gate: "utility", show: change, neutral: 0, read: ({ capability }) => capability?.deltaAcc },
  {
    name: "Worst retention",
    gate: "robustness",
    show: level,
    neutral: retention,
    read: ({ worstRetention }) => worstRetention,
  },
];

/** Each gate's figures, with a row for each task and a column for each method. */
export function taskMaps(results: Verdict[], thresholds: Thresholds): HeatMap[] {
  const [tasks, methods] = (["task", "method"] as const).map((field) => unique(results.map((result) => result[field])));
  return metricsFor(thresholds, rulesOf(results[0])).flatMap(({ name, gate, show, neutral, read, readBase }) => {
    const values = results.flatMap((result) => read(result) ?? []);
    if (values.length === 0) return [];
    const largest = Math.max(FULL_SHADE, ...values.map((value) => Math.abs(value - neutral)));
    const cellOf = (value: number | null | undefined, isMarked?: boolean): HeatCell =>
      typeof value === "number" ? { text: show(value), shade: (value - neutral) / largest, isMarked } : NO_CELL;
    const rows = tasks.map((task): HeatRow => {
      const own = results.filter((result) => result.task === task);
      const cells = methods.map((method) => {
        const result = own.find((one) => one.method === method);
        return cellOf(result && read(result), result?.gates[gate] === "pass");
      });
      return [task, readBase ? [cellOf(readBase(own[0])), ...cells] : cells];
    });
    const headings = ["Task", ...(readBase ? [UNSTEERED] : []), ...methods];
    return heatMap(`${name} by task and method`, `An outlined cell passes ${GATE_NAMES[gate]}.`, headings, rows);
  });
}
