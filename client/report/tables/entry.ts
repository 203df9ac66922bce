import { groupBy, unique } from "../../base/records.js";
import type { Verdict } from "../../evidence/result.js";
import { titleOf, verdictsOf } from "../../readouts/parts.js";
import type { RunRecord } from "../../record/run-record.js";
import { marksOf, UNSTEERED } from "../wording.js";
import { cellText, type Row } from "./table.js";

/** One verdict, under the names that the tables give it. Entries with the same `model` are comparable. */
export interface Entry {
  run: string;
  model: string;
  method: string;
  record: RunRecord;
  result: Verdict;
}

type CellsOf = (result: Verdict) => Row["cells"];

export function entriesOf(
  record: RunRecord,
  run: string,
  model: string,
  verdicts: Verdict[] = verdictsOf(record.results),
): Entry[] {
  return verdicts.map((result) => ({ run, model, method: result.method, record, result }));
}

export function rowOf({ model, method, result }: Entry, cells: Row["cells"]): Row {
  return { model, keys: { Task: titleOf(result), Method: method }, cells };
}

export function rowsOf(entries: Entry[], cellsOf: CellsOf): Row[] {
  return entries.map((entry) => rowOf(entry, cellsOf(entry.result)));
}

/** The same row's verdicts with the further seeds. */
export function repeatsOf({ record, result }: Entry): Verdict[] {
  return verdictsOf(record.repeats).filter((one) => titleOf(one) === titleOf(result) && one.method === result.method);
}

export function byTask(entries: Entry[]): Entry[][] {
  return groupBy(entries, ({ model, result }) => [model, titleOf(result)]);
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
  return unique(models).map((model) => `For ${model}, ${meaning}.`);
}
