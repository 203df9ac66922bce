import { unique } from "../../base/records.js";
import type { Interval } from "../../evidence/resampler.js";
import { type Show, span } from "../wording.js";

export interface Figure {
  value: number;
  show: Show;
  interval?: Interval;
}

/** Undefined where nothing was measured. */
export type Cell = string | Figure | undefined;

export interface Row {
  /** The model, as its column is headed. */
  model: string;
  /** What the row is about, such as its task and method. */
  keys: Record<string, string>;
  cells: [heading: string, cell: Cell][];
}

/** One table, in no format yet. */
export interface Table {
  /** Names its CSV file and its LaTeX label. */
  name: string;
  title: string;
  notes: string[];
  rows: Row[];
  /** Sets the models side by side, as the paper does for its larger tables. */
  sideBySide?: boolean;
}

export interface Grid {
  columns: { heading: string; model?: string }[];
  rows: Cell[][];
}

const LONG_TEXT = 30;

export function figure(value: number | null | undefined, show: Show, interval?: Interval | null): Cell {
  return value === null || value === undefined ? undefined : { value, show, interval: interval ?? undefined };
}

export function cellText(cell: Cell): string {
  if (typeof cell !== "object") return cell ?? "–";
  return cell.show(cell.value) + (cell.interval ? ` ${span(cell.interval, cell.show)}` : "");
}

export function isNumeric({ rows }: Grid, column: number): boolean {
  return rows.some((row) => typeof row[column] === "object");
}

/** Long texts that the rows repeat become a note, which leaves their room to the figures. Several get numbers. */
export function withoutRepeats(table: Table): Table {
  const repeated = new Map(
    table.rows[0].cells.flatMap(([name]): [string, Cell[]][] => {
      const texts = unique(table.rows.map((row) => cellOf(row, name)));
      const areLong = texts.every((text) => typeof text === "string" && text.length > LONG_TEXT);
      return areLong && (texts.length === 1 || texts.length < table.rows.length) ? [[name, texts]] : [];
    }),
  );
  const markOf = (text: Cell, texts: Cell[]): string => (texts.length > 1 ? `(${texts.indexOf(text) + 1})` : "");
  const shorten = ([name, cell]: Row["cells"][number]): Row["cells"][number] => {
    const texts = repeated.get(name);
    return [name, texts ? markOf(cell, texts) : cell];
  };
  const notes = [...repeated].map(
    ([name, texts]) => `${name}: ${texts.map((text) => `${markOf(text, texts)} ${text}`.trim()).join("; ")}.`,
  );
  return {
    ...table,
    rows: table.rows.map((row) => ({ ...row, cells: row.cells.map(shorten) })),
    notes: [...notes, ...table.notes],
  };
}

/** A line for each row. A column that no row fills is left out. */
export function longGrid({ rows }: Table): Grid {
  const headings = filledHeadings(rows);
  return {
    columns: ["Model", ...Object.keys(rows[0].keys), ...headings].map((heading) => ({ heading })),
    rows: rows.map((row) => [row.model, ...Object.values(row.keys), ...headings.map((name) => cellOf(row, name))]),
  };
}

export function printedGrid(table: Table): Grid {
  if (!table.sideBySide) return longGrid(table);
  const { rows } = table;
  const columns = unique(rows.map(({ model }) => model)).flatMap((model) =>
    filledHeadings(rows.filter((row) => row.model === model)).map((heading) => ({ heading, model })),
  );
  const keyOf = ({ keys }: Row): string => JSON.stringify(Object.values(keys));
  const firstKeys = rows.map(({ keys }) => Object.values(keys)[0]);
  const lines = unique(rows.map(keyOf)).map((key) => {
    const own = rows.filter((row) => keyOf(row) === key);
    const rowOf = (model: string): Row | undefined => own.find((row) => row.model === model);
    return [...Object.values(own[0].keys), ...columns.map(({ model, heading }) => cellOf(rowOf(model), heading))];
  });
  return {
    columns: [...Object.keys(rows[0].keys).map((heading) => ({ heading })), ...columns],
    rows: lines.sort(([a], [b]) => firstKeys.indexOf(a as string) - firstKeys.indexOf(b as string)),
  };
}

function filledHeadings(rows: Row[]): string[] {
  const headings = unique(rows.flatMap(({ cells }) => cells.map(([heading]) => heading)));
  return headings.filter((heading) => rows.some((row) => cellOf(row, heading)));
}

function cellOf(row: Row | undefined, heading: string): Cell {
  return row?.cells.find(([name]) => name === heading)?.[1];
}
