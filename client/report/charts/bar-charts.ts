import { mean } from "../../base/numbers.js";
import { unique } from "../../base/records.js";
import type { Diagnostics } from "../../evidence/evidence.js";
import type { Interval } from "../../evidence/resampler.js";
import type { JudgedRow, Verdict } from "../../evidence/result.js";
import { change, level, UNSTEERED } from "../wording.js";
import { type Chart, type Looks, UNSTEERED_LOOK } from "./draw.js";
import { barChart, type ChartRow } from "./rows.js";

type Value = { method: string; value: number };

/** Shares from 0 to 1, each with its change from the unsteered one. */
function againstUnsteered(title: string, subtitle: string, base: number, values: Value[], looks: Looks): Chart {
  const rows = values.map(({ method, value }): ChartRow => {
    return { label: method, look: looks(method), value, text: `${level(value)} (${change(value - base)})` };
  });
  const unsteered = { label: UNSTEERED, look: UNSTEERED_LOOK, value: base, text: level(base) };
  return barChart(title, subtitle, [unsteered, ...rows], [0, 1], base);
}

/** The mean of the benchmarks, then each one. Results of several tasks are averaged, as in the paper's Figure 3. */
export function capabilityCharts(results: JudgedRow[], looks: Looks): Chart[] {
  const benchmarks = results[0].capability?.benchmarks ?? [];
  const tasks = unique(results.map(({ task }) => task));
  const chart = (title: string, places: number[]): Chart => {
    const accuracy = (some: JudgedRow[], field: "acc" | "baseAcc"): number =>
      mean(some.flatMap(({ capability }) => places.flatMap((place) => capability?.benchmarks[place][field] ?? [])));
    const values = unique(results.map(({ method }) => method)).map((method) => ({
      method,
      value: accuracy(
        results.filter((result) => result.method === method),
        "acc",
      ),
    }));
    const scope = tasks.length > 1 ? "Mean over each method's tasks" : tasks[0];
    const mark = places.some((place) => benchmarks[place].demonstration) ? " (demonstration)" : "";
    return againstUnsteered(title, scope + mark, accuracy(results, "baseAcc"), values, looks);
  };
  return [
    ...(benchmarks.length > 1
      ? [chart(`Mean accuracy on ${benchmarks.length} benchmarks`, [...benchmarks.keys()])]
      : []),
    ...benchmarks.map(({ name }, place) => chart(`Accuracy on ${name}`, [place])),
  ];
}

const DIAGNOSTICS: [title: string, meaning: string, read: (own: Diagnostics) => number | undefined][] = [
  ["Align", "mean ‖Δh‖ after the last block", ({ align }) => align],
  ["LDC", "cosine of each Δh with their mean", ({ ldc }) => ldc],
  ["Cosine with v", "cosine of each Δh with the vector", ({ alignCosine }) => alignCosine],
  ["FOS", "± standard error; dashed: at random", ({ fos }) => fos?.value],
  ["KL", "divergence at the first token", ({ divergence }) => divergence],
];

/** Clean bars are solid, and stressed ones hollow. */
export function diagnosticCharts(results: Verdict[], looks: Looks): Chart[] {
  return DIAGNOSTICS.flatMap(([title, meaning, read]) => {
    const isFos = title === "FOS";
    const rows = results.flatMap(({ method, diagnostics }) =>
      Object.entries(diagnostics).flatMap(([condition, own]): ChartRow[] => {
        const value = read(own);
        if (value === undefined) return [];
        const error = isFos ? own.fos?.standardError : undefined;
        const interval: Interval | undefined = error ? [Math.max(0, value - error), value + error] : undefined;
        const label = `${method}, ${condition}`;
        return [{ label, look: looks(method), value, interval, text: level(value), hollow: condition !== "clean" }];
      }),
    );
    const random = isFos
      ? results.find(({ diagnostics }) => diagnostics.clean?.fos)?.diagnostics.clean.fos?.random
      : undefined;
    return rows.length > 0 ? barChart(title, `${results[0].task}: ${meaning}`, rows, undefined, random) : [];
  });
}
