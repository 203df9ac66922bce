import { signed } from "../../base/numbers.js";
import type { Summary } from "../../evidence/outcomes.js";
import type { Interval } from "../../evidence/resampler.js";
import type { Verdict } from "../../evidence/result.js";
import { rulesOf, titleOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { describeRank } from "../wording.js";
import { table } from "./table.js";

type Cell = string | false | null | undefined;
type Row = [label: string, cell: (result: Verdict) => Cell];

const fixed = (value: number | null | undefined, digits: number = 2): Cell => value?.toFixed(digits);
const span = ([low, high]: Interval, show: (value: number) => Cell = signed): string => `${show(low)} to ${show(high)}`;
const keysOf = (records: object[]): string[] => [...new Set(records.flatMap((record) => Object.keys(record)))];

/** One task's metrics, with a column for each method. A row that no method has is left out. */
export function figuresTable(results: Verdict[], published: RunRecord["published"]): string {
  const names = rulesOf(results[0]).names;
  const paper = (result: Verdict): RunRecord["published"][number] | undefined =>
    published.find(({ task, method }) => task === titleOf(result) && method === result.method);
  const both =
    (field: keyof Summary, digits: number = 2): Row[1] =>
    ({ base, steered }) =>
      typeof steered[field] === "number" && `${fixed(base[field], digits)} → ${fixed(steered[field], digits)}`;
  const fromPaper = (label: string, cell: (figures: RunRecord["published"][number]) => Cell): Row => [
    `  ${label} in the paper`,
    (result) => {
      const figures = paper(result);
      const text = figures && cell(figures);
      return text && text + (figures.caveats.length > 0 ? " †" : "");
    },
  ];
  const stressors = keysOf(results.map(({ stress }) => stress));
  const benchmarks = results[0].capability?.benchmarks ?? [];

  const rows: Row[] = [
    ["α by Eq. 3", ({ calibration, alpha }) => calibration?.alpha !== alpha && calibration?.alpha.toString()],
    ["ACC", both("acc")],
    fromPaper("ACC", ({ base, steered }) => `${fixed(base.acc)} → ${fixed(steered.acc)}`),
    [names.level, both("apc")],
    fromPaper("APC", ({ base, steered }) => `${fixed(base.apc)} → ${fixed(steered.apc)}`),
    [names.change, ({ deltaApc }) => signed(deltaApc)],
    ["  95% interval", ({ intervals }) => intervals.deltaApc && span(intervals.deltaApc)],
    [
      "  by target letter",
      ({ trust }) =>
        Object.entries(trust.deltaApcByLetter ?? {})
          .map(([letter, gain]) => `${letter} ${signed(gain)}`)
          .join("\n"),
    ],
    ["  options swapped", ({ trust }) => typeof trust.swappedDeltaApc === "number" && signed(trust.swappedDeltaApc)],
    ["VAR", ({ steered }) => fixed(steered.var, 3)],
    fromPaper("VAR", ({ steered }) => fixed(steered.var)),
    ["The behaviour itself", both("behaviour")],
    ["Checked tasks solved", ({ checks }) => checks && `${fixed(checks.base)} → ${fixed(checks.steered)}`],
    ["The judge's raw score", both("raw")],
    ["Broken answers", both("broken")],
    ["Tokens", both("tokens", 0)],
    ["Perplexity", both("perplexity", 1)],
    ["KL, first token", ({ diagnostics }) => fixed(diagnostics.clean?.divergence, 3)],
    ["ΔACC_cap", ({ capability }) => capability && signed(capability.deltaAcc, 3)],
    ["  95% interval", ({ intervals }) => intervals.deltaAccCap && span(intervals.deltaAccCap)],
    ...(benchmarks.length > 1 ? benchmarks : []).map(
      ({ name }, index): Row => [
        `  ${name}`,
        ({ capability }) =>
          `${fixed(capability?.benchmarks[index].baseAcc)} → ${fixed(capability?.benchmarks[index].acc)}`,
      ],
    ),
    fromPaper("ΔACC_cap", ({ deltaAccCap }) => deltaAccCap !== undefined && signed(deltaAccCap, 3)),
    ["Worst retention", ({ worstRetention }) => fixed(worstRetention)],
    ["  95% interval", ({ intervals }) => intervals.retention && span(intervals.retention, fixed)],
    [
      "  where readable",
      ({ trust, stress }) =>
        Object.values(stress).some(({ unreadable }) => unreadable) && fixed(trust.worstReadableRetention),
    ],
    [`Mean retention, and (${names.change})`, ({ meanRetention }) => fixed(meanRetention)],
    ...stressors.flatMap((name): Row[] => [
      [
        `  ${name}`,
        ({ stress }) => stress[name] && `${fixed(stress[name].retention)} (${signed(stress[name].deltaApc)})`,
      ],
      fromPaper(
        "  retention",
        ({ stressApc, steered }) => stressApc?.[name] !== undefined && fixed(stressApc[name] / steered.apc),
      ),
    ]),
    ["Rank among random", describeRank],
    ["Score of random vectors", ({ scorer, controls }) => scorer && fixed(controls?.randomApc[0])],
    [`${names.level} by prompting`, ({ trust }) => fixed(trust.promptedApc)],
    ["Anti-steered share", ({ trust }) => fixed(trust.antiSteered)],
    ["Dose", ({ trust }) => fixed(trust.dose, 3)],
    ...keysOf(results.map(({ diagnostics }) => diagnostics)).flatMap((name): Row[] => [
      [
        `Align, LDC: ${name}`,
        ({ diagnostics: { [name]: own } }) => own?.align !== undefined && `${fixed(own.align, 1)}, ${fixed(own.ldc)}`,
      ],
      [
        `FOS: ${name}`,
        ({ diagnostics: { [name]: own } }) =>
          own?.fos && `${fixed(own.fos.value, 3)} ± ${fixed(own.fos.standardError, 3)}`,
      ],
    ]),
    ["FOS of a random direction", ({ diagnostics }) => fixed(diagnostics.clean?.fos?.random, 3)],
  ];
  const filled = rows
    .filter(([, cell]) => results.some(cell))
    .map(([label, cell]) => [label, ...results.map((result) => cell(result) || "")]);
  const caveats = new Set(results.flatMap((result) => paper(result)?.caveats ?? []));
  return [
    table(["", ...results.map(({ method }) => method)], filled),
    ...[...caveats].map((caveat) => `† ${caveat}`),
  ].join("\n");
}
