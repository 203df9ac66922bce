import { groupBy } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { GATE_NAMES } from "../../evidence/result.js";
import { titleOf } from "../../readouts/parts.js";
import { exact, SIGNS, showFinding, span } from "../wording.js";
import type { Chart, Looks } from "./draw.js";
import type { ChartRow } from "./rows.js";
import { intervalChart } from "./rows.js";

/** A chart for each criterion that one task's verdicts measured. */
export function gateCharts(verdicts: Verdict[], looks: Looks): Chart[] {
  const judged = verdicts.flatMap(({ criteria, method }) => criteria.map((finding) => ({ ...finding, method })));
  return groupBy(judged, ({ metric }) => [metric]).map((own) => {
    const [{ gate, name, bound, isCeiling }] = own;
    const rows = own.map((finding): ChartRow => {
      const [{ method, value, interval, met }, { value: shown, other: show }] = [finding, showFinding(finding)];
      const text = `${SIGNS[met ? "pass" : met === null ? "incomplete" : "fail"]} ${shown}`;
      const tooltip = interval ? `${text} ${span(interval, show)}` : undefined;
      return { label: method, look: looks(method), value, interval: interval ?? undefined, text, tooltip };
    });
    const lines = rows.some(({ interval }) => interval)
      ? "Lines are 95% intervals."
      : "There are too few items for intervals.";
    const subtitle = `${titleOf(verdicts[0])}. ${lines}`;
    const title = `${GATE_NAMES[gate]}: ${name} ${isCeiling ? "≤" : "≥"} ${exact(bound)}`;
    return intervalChart(title, subtitle, rows, bound, isCeiling ? "below" : "above");
  });
}
