import { unique } from "../../base/records.js";
import { Resampler } from "../../evidence/resampler.js";
import { titleOf } from "../../readouts/parts.js";
import { compare } from "../../verdict/compare.js";
import { change, level, stressorsOf } from "../wording.js";
import { byTask, type Entry } from "./entry.js";
import { demonstrationNotes, intervalNotes } from "./gate-tables.js";
import { type Cell, figure, type Row, type Table } from "./table.js";

/** Every two methods that share a model and a task. */
export function pairedTable(entries: Entry[]): Table {
  const rows = byTask(entries).flatMap((own) => {
    const resampler = new Resampler(own[0].record.settings.seed);
    return own.flatMap((first, index) =>
      own.slice(index + 1).map((second): Row => {
        const shared = stressorsOf([first.result]).filter((name) => Object.hasOwn(second.result.stress, name));
        return {
          model: first.model,
          keys: { Task: titleOf(first.result), First: first.method, Second: second.method },
          cells: [
            ...compare(first.result, second.result, resampler).map(({ name, value, interval }): [string, Cell] => [
              name,
              figure(value, change, interval),
            ]),
            ["Shared stressors", shared.join(", ") || undefined],
          ],
        };
      }),
    );
  });
  const notes = [
    "Each figure is the first method's less the second's, on the same items. Retention covers only the stressors that both measured.",
    ...intervalNotes(rows).map(
      () => "Brackets hold paired 95% intervals, which are not corrected for the number of comparisons.",
    ),
    ...demonstrationNotes(entries),
  ];
  return { name: "paired", title: "Differences between methods", notes, rows };
}

/** Our figures above the paper's, for the results that it covers. */
export function publishedTable(entries: Entry[]): Table {
  const covered = entries.flatMap((entry) => {
    const { record, result } = entry;
    const paper = record.published.find(({ task, method }) => task === titleOf(result) && method === result.method);
    return paper ? [{ ...entry, paper }] : [];
  });
  const caveats = unique(covered.flatMap(({ paper }) => paper.caveats));
  const stressors = unique(covered.flatMap(({ paper }) => Object.keys(paper.stressApc ?? {})));
  const asPublished = (value: number): string => value.toFixed(2);

  const rows = covered.flatMap(({ model, method, result, paper }) => {
    const ours = {
      ...result,
      deltaAccCap: result.capability?.deltaAcc,
      stressApc: Object.fromEntries(Object.entries(result.stress).map(([name, { apc }]) => [name, apc])),
      caveats: [],
    };
    return [ours, paper].map((figures): Row => {
      const show = figures === paper ? asPublished : level;
      return {
        model,
        keys: { Task: result.task, Method: method, Source: figures === paper ? "paper" : "ours" },
        cells: [
          ["Unsteered ACC", figure(figures.base.acc, show)],
          ["Unsteered APC", figure(figures.base.apc, show)],
          ["ACC", figure(figures.steered.acc, show)],
          ["APC", figure(figures.steered.apc, show)],
          ["VAR", figure(figures.steered.var, show)],
          ["ΔACC_cap", figure(figures.deltaAccCap, change)],
          ...stressors.map((name): [string, Cell] => [`APC ${name}`, figure(figures.stressApc?.[name], show)]),
          ["Caveats", figures.caveats.map((caveat) => `†${caveats.indexOf(caveat) + 1}`).join(" ")],
        ],
      };
    });
  });
  const notes = [
    "The paper's prompts, stressor wording and capability items are not public, so its figures need not match ours.",
    ...caveats.map((caveat, index) => `†${index + 1} ${caveat}`),
    ...demonstrationNotes(covered),
  ];
  return { name: "published", title: "Beside the FaithSteer-BENCH paper", notes, rows };
}
