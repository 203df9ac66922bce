import { stringify } from "csv-stringify/sync";
import { type Cell, longGrid, type Table } from "./table.js";

export type CsvValue = string | number | undefined;

/** Without it, Excel reads UTF-8 as a legacy encoding. */
export const BYTE_ORDER_MARK = "\uFEFF";

/** Text that a spreadsheet would run as a formula gets an apostrophe before it. Numbers stay as they are. */
export function csvLines(rows: CsvValue[][]): string {
  return stringify(rows, { escape_formulas: true, quoted_match: /[\r\t;]/ });
}

/** Unrounded, with a line for each model, and an interval's ends in columns of their own. */
export function csvTable(table: Table): string {
  const { columns, rows } = longGrid(table);
  const hasInterval = columns.map((_, i) => rows.some(({ [i]: cell }) => typeof cell === "object" && cell.interval));
  const values = (cell: Cell, column: number): CsvValue[] => {
    const { value, interval } = typeof cell === "object" ? cell : { value: cell, interval: undefined };
    return hasInterval[column] ? [value, interval?.[0], interval?.[1]] : [value];
  };
  const headings = columns.flatMap(({ heading }, column) =>
    hasInterval[column] ? [heading, `${heading} low`, `${heading} high`] : [heading],
  );
  return BYTE_ORDER_MARK + csvLines([headings, ...rows.map((row) => row.flatMap(values))]);
}
