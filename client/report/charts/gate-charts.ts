import { groupBy } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { GATE_NAMES } from "../../evidence/result.js";
import { titleOf } from "../../readouts/parts.js";
import { change, exact, level, SIGNS, span } from "../wording.js";
import type { Chart, Looks } from "./draw.js";
import type { ChartRow } from "./rows.js";
import { intervalChart } from "./rows.js";

/** A chart for each criterion that one task's verdicts measured. */
export function gateCharts(verdicts: Verdict[], looks: Looks): Chart[] {
  const judged = verdicts.flatMap(({ criteria, method }) => criteria.map((finding) => ({ ...finding, method })));
  return groupBy(judged, ({ metric }) => [metric]).map((own) => {
    const [{ gate, name, bound, isCeiling, isChange }] = own;
    const show = isChange ? change : level;
    const rows = own.map(({ method, value, interval, met }): ChartRow => {
      // A failure that rounds to its bound would read as a mistake.
      const shown = !met && show(value) === show(bound) ? exact(Number(value.toPrecision(6))) : show(value);
      const text = `${SIGNS[met ? "pass" : met === null ? "incomplete" : "fail"]} ${shown}`;
      const tooltip = interval ? `${text} ${span(interval, show)}` : undefined;
      return { label: method, look: looks(method), value, interval: interval ?? undefined, text, tooltip };
    });
    const subtitle = `${titleOf(verdicts[0])}, ${rows[0].interval ? "with 95% intervals" : "too few items for intervals"}`;
    const title = `${GATE_NAMES[gate]}: ${name} ${isCeiling ? "≤" : "≥"} ${exact(bound)}`;
    return intervalChart(title, subtitle, rows, bound, isCeiling ? "below" : "above");
  });
}
