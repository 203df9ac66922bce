import type { Interval } from "../../evidence/resampler.js";
import { excludesZero } from "../../evidence/resampler.js";
import type { Verdict } from "../../evidence/result.js";
import type { Thresholds } from "../../evidence/thresholds.js";
import { rulesOf, titleOf } from "../../readouts/parts.js";
import { meets } from "../../verdict/gates.js";
import { change, level, span, stressorsOf, UNSTEERED } from "../wording.js";
import { FULL_SHADE, type HeatCell, type HeatMap, type HeatRow, heatMap } from "./heat-map.js";

/** One task's APC, with the unsteered model's beside the methods', and then the effect that is left. */
export function stressMaps(results: Verdict[], thresholds: Thresholds): HeatMap[] {
  const stressors = stressorsOf(results);
  if (stressors.length === 0) return [];
  const [task, { base }, { names }] = [titleOf(results[0]), results[0], rulesOf(results[0])];
  const stressed = stressors.map((name) => results.flatMap(({ stress }) => stress[name] ?? [])[0]);
  const methods = results.map(({ method }) => method);
  const rowsOf = (
    clean: (result: Verdict) => HeatCell,
    under: (result: Verdict, name: string) => HeatCell,
  ): HeatRow[] => [
    ["clean", results.map(clean)],
    ...stressors.map((name, index): HeatRow => {
      const gap = ({ notApplicable }: Verdict): string => (name in notApplicable ? "not applicable" : "not measured");
      const cells = results.map((result) =>
        result.stress[name] ? under(result, name) : { text: gap(result), shade: 0 },
      );
      return [stressed[index].unreadable ? `${name} †` : name, cells];
    }),
  ];

  const apcs = results
    .flatMap(({ base, steered, stress }) => [base, steered, ...Object.values(stress).flatMap((one) => [one, one.base])])
    .map(({ apc }) => apc);
  const lowest = Math.min(...apcs);
  const spread = Math.max(FULL_SHADE, Math.max(...apcs) - lowest);
  const apcCell = (apc: number): HeatCell => ({ text: level(apc), shade: (apc - lowest) / spread });
  const apcRows = rowsOf(
    ({ steered }) => apcCell(steered.apc),
    (result, name) => {
      const { apc, retention } = result.stress[name];
      return !meets({ bound: thresholds.retention }, retention)
        ? { ...apcCell(apc), detail: `✗ Ret ${level(retention)}`, shade: -1 }
        : { ...apcCell(apc), detail: `✓ Ret ${level(retention)}` };
    },
  );
  const unsteered = [base, ...stressed.map((one) => one.base)].map(({ apc }) => apcCell(apc));

  const effects = results.flatMap((result) =>
    [result, ...Object.values(result.stress)].map(({ deltaApc }) => deltaApc),
  );
  const largest = Math.max(FULL_SHADE, ...effects.map(Math.abs));
  const effectCell = (effect: number, interval: Interval | null): HeatCell => {
    const isMarked = excludesZero(interval);
    return {
      text: change(effect),
      detail: interval ? span(interval, change) : undefined,
      shade: effect / largest,
      isMarked,
    };
  };
  const effectRows = rowsOf(
    ({ deltaApc, intervals }) => effectCell(deltaApc, intervals.deltaApc),
    ({ stress }, name) => effectCell(stress[name].deltaApc, stress[name].deltaApcInterval),
  );
  const outlined = effectRows.some(([, cells]) => cells.some(({ detail }) => detail))
    ? " Brackets hold 95% intervals, and a cell is outlined if its interval excludes 0."
    : "";
  const unreadable = stressed.some((one) => one.unreadable) ? " † The unsteered model cannot read these prompts." : "";
  return [
    heatMap(
      `${names.level} under stress`,
      `${task}. A ✗ marks a retention below ${thresholds.retention}.${unreadable}`,
      ["Prompts", UNSTEERED, ...methods],
      apcRows.map(([label, cells], index) => [label, [unsteered[index], ...cells]]),
    ),
    heatMap(
      `${names.change} under stress`,
      `${task}. Steered less unsteered, on the same prompts.${outlined}${unreadable}`,
      ["Prompts", ...methods],
      effectRows,
    ),
  ];
}
