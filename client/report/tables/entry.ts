import type { RunRecord } from "../../record/run-record.js";
import type { Result } from "../../verdict/result.js";
import { groupBy, marksOf, UNSTEERED, unique } from "../wording.js";
import { cellText, type Row } from "./table.js";

/** One result, under the names that the tables give it. Entries with the same `model` are comparable. */
export interface Entry {
  run: string;
  model: string;
  method: string;
  record: RunRecord;
  result: Result;
}

type CellsOf = (result: Result) => Row["cells"];

export function entriesOf(record: RunRecord, run: string, model: string): Entry[] {
  return record.results.map((result) => ({ run, model, method: result.method, record, result }));
}

export function rowOf({ model, method, result }: Entry, cells: Row["cells"]): Row {
  return { model, keys: { Task: result.task, Method: method }, cells };
}

export function rowsOf(entries: Entry[], cellsOf: CellsOf): Row[] {
  return entries.map((entry) => rowOf(entry, cellsOf(entry.result)));
}

export function byTask(entries: Entry[]): Entry[][] {
  return groupBy(entries, ({ model, result }) => [model, result.task]);
}

/** Each task's unsteered row, then its methods'. Where runs' unsteered figures differ visibly, each run's are given. */
export function rowsWithBase(entries: Entry[], baseCells: CellsOf, steeredCells: CellsOf): Row[] {
  return byTask(entries).flatMap((own) => {
    const agree = groupBy(own, ({ result }) => baseCells(result).map(([, cell]) => cellText(cell))).length === 1;
    const bases = (agree ? [own] : groupBy(own, ({ run }) => [run])).map(([entry]) =>
      rowOf({ ...entry, method: agree ? UNSTEERED : `${UNSTEERED} [${entry.run}]` }, baseCells(entry.result)),
    );
    return [...bases, ...rowsOf(own, steeredCells)];
  });
}

/** Says of each model that has the mark that it has it, so that a table copied alone still does. */
export function markNotes(entries: Entry[], mark: string, meaning: string): string[] {
  const models = entries.filter(({ result }) => marksOf(result).includes(mark)).map(({ model }) => model);
  return unique(models).map((model) => `${model}: ${mark}, ${meaning}.`);
}
