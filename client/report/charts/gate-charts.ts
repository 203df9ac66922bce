import { gateInputs } from "../../verdict/gate-inputs.js";
import { type Criterion, decideGates, GATES } from "../../verdict/gates.js";
import type { Result } from "../../verdict/result.js";
import type { Thresholds } from "../../verdict/thresholds.js";
import { GATE_NAMES } from "../../verdict/wording.js";
import { change, exact, level, type Show, span } from "../wording.js";
import type { Chart, Looks } from "./draw.js";
import { type ChartRow, intervalChart } from "./rows.js";

const METRICS: Record<Criterion["metric"], [name: string, show: Show]> = {
  apc: ["APC", level],
  deltaApc: ["ΔAPC", change],
  deltaAcc: ["ΔACC", change],
  var: ["VAR", level],
  deltaAccCap: ["ΔACC_cap", change],
  retention: ["worst retention", level],
};

/** A chart for each criterion that one task's results measured. */
export function gateCharts(results: Result[], thresholds: Thresholds, looks: Looks): Chart[] {
  const judged = results.flatMap((result) => {
    const { criteria } = decideGates(gateInputs(result), thresholds);
    return GATES.flatMap((gate) => criteria[gate].map((criterion) => ({ ...criterion, gate, result })));
  });
  return Object.entries(METRICS).flatMap(([key, [name, show]]) => {
    const own = judged.filter(({ metric }) => metric === key);
    if (own.length === 0) return [];
    const rows = own.map(({ result: { method, intervals }, metric, value, bound, met }): ChartRow => {
      const interval = intervals[metric] ?? undefined;
      // A failure that rounds to its bound would read as a mistake.
      const shown = !met && show(value) === show(bound) ? exact(Number(value.toPrecision(6))) : show(value);
      const text = `${met ? "✓" : "✗"} ${shown}`;
      const tooltip = interval && `${text} ${span(interval, show)}`;
      return { label: method, look: looks(method), value, interval, text, tooltip };
    });
    const [{ gate, bound, result }] = own;
    const title = `${GATE_NAMES[gate]}: ${name} ${key === "var" ? "≤" : "≥"} ${exact(bound)}`;
    return intervalChart(
      title,
      `${result.task}, ${rows[0].interval ? "with 95% intervals" : "too few items for intervals"}`,
      rows,
      bound,
      key === "var" ? "below" : "above",
    );
  });
}
