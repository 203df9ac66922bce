import { CsvError, type Options, parse } from "csv-parse/sync";
import { FaithSteerError } from "../base/errors.js";
import { printable, quoted } from "../base/printable.js";
import { isBlank } from "./cells.js";
import { findColumns } from "./columns.js";
import { glueTasksFor } from "./glue.js";
import { linesOf } from "./lines.js";
import type { Row, Rows } from "./read-rows.js";
import type { ReaderOptions } from "./reader-options.js";

interface Line {
  row: number;
  cells: string[];
}

/** `row` is 0 for the two published tables that have no header. */
type Header = Line & { delimiter: string };

type Sample = { delimiter: string; lines: Line[] };

const DELIMITERS = [",", "\t", ";", "|"];
const HEADER_SEARCH_ROWS = 20;

export type HeaderTest = (cells: string[]) => boolean;

/** Recognises the header of a table of multiple-choice items. */
export function itemHeader(options: ReaderOptions): HeaderTest {
  return (cells) => !("problem" in findColumns(cells, options)) || glueTasksFor(cells).length > 0;
}

/** Reads CSV or TSV. The delimiter is the one that gives a known header. */
export function readTable(file: string, text: string, tests: HeaderTest[]): Rows {
  const samples = samplesOf(text);
  return tableUnder(file, text, knownHeader(samples, tests) ?? widest(samples));
}

/** Reads a text file as one row to a line, unless it is a table, which spreadsheets also save as ".txt". */
export function readTextFile(file: string, text: string, tests: HeaderTest[]): Rows {
  const samples = samplesOf(text);
  const isTable = ({ row, cells, delimiter }: Header): boolean => {
    const below = samples[DELIMITERS.indexOf(delimiter)].lines.filter((line) => line.row > row);
    return cells.length > 1 && below.filter((line) => line.cells.length === cells.length).length > below.length / 2;
  };
  const [known, first] = [knownHeader(samples, tests), widest(samples)];
  if (known && isTable(known)) return tableUnder(file, text, known);
  const hasOnlyNames = first.cells.every((cell) => /^[\p{L}\p{N}_ -]{0,24}$/u.test(cell));
  if (isTable(first) && (first.delimiter === "\t" || hasOnlyNames)) return tableUnder(file, text, first);
  const lines = linesOf(text);
  const heading = lines.length > 0 && tests.some((test) => test([lines[0].line])) ? lines.shift()?.line : undefined;
  return { format: "text", rows: lines.map(({ row, line }) => ({ row, value: { [heading ?? "question"]: line } })) };
}

function samplesOf(text: string): Sample[] {
  return DELIMITERS.map((delimiter) => ({ delimiter, lines: sample(text, delimiter) }));
}

function knownHeader(samples: Sample[], tests: HeaderTest[]): Header | undefined {
  return tests
    .flatMap((test) => samples.map(({ delimiter, lines }) => findHeader(lines, delimiter, test)))
    .find(Boolean);
}

function tableUnder(file: string, text: string, header: Header): Rows {
  const twice = header.cells.find((name, index) => name !== "" && header.cells.indexOf(name) < index);
  if (twice) throw new FaithSteerError(`${file}, line ${header.row}: two columns are named ${quoted(twice)}`);
  const rows = readLines(file, text, header)
    .filter(({ row }) => row !== header.row)
    .map((line) => toRow(line, header));
  return { format: header.delimiter === "\t" ? "TSV" : "CSV", rows };
}

function sample(text: string, delimiter: string): Line[] {
  // Quoting is not known yet, and stray quotes in a TSV would swallow the lines after them.
  const quoting = delimiter === "\t" ? { quote: false } : { relax_quotes: true, skip_records_with_error: true };
  const lines = split(text, { delimiter, to: HEADER_SEARCH_ROWS, ...quoting });
  return lines.map(({ row, cells }) => ({ row, cells: cells.map((cell) => cell.trim().replace(/^"(.*)"$/, "$1")) }));
}

function findHeader(lines: Line[], delimiter: string, isHeader: HeaderTest): Header | undefined {
  const named = lines.find(({ cells }) => isHeader(cells));
  if (named) return { ...named, delimiter };
  const most = (fits: (cells: string[]) => boolean): boolean =>
    lines.filter(({ cells }) => fits(cells)).length > lines.length / 2;
  const hasWidth = (cells: string[], width: number): boolean => cells.findLastIndex(Boolean) === width - 1;
  const isMmlu = most(
    (cells) => hasWidth(cells, 6) && /^[A-D]$/i.test(cells[5]) && /\p{L}/u.test(cells[0]) && /\s/.test(cells[0]),
  );
  if (isMmlu) return { row: 0, cells: ["question", "A", "B", "C", "D", "answer"], delimiter };
  const isCola = most((cells) => hasWidth(cells, 4) && /^[01]$/.test(cells[1]) && /^[*?]*$/.test(cells[2]));
  return isCola ? { row: 0, cells: ["source", "acceptability", "mark", "sentence"], delimiter } : undefined;
}

/** If no header is recognised, the first line is split at the likeliest delimiter, so that an error can list the columns. */
function widest(samples: Sample[]): Header {
  const firsts = samples.map(({ delimiter, lines: [first = { row: 0, cells: [] }] }) => ({ ...first, delimiter }));
  return firsts.sort((a, b) => b.cells.length - a.cells.length)[0];
}

function readLines(file: string, text: string, { delimiter, cells }: Header): Line[] {
  const isTsv = delimiter === "\t";
  // GLUE's files have no quoting, and many unpaired quotation marks.
  if (isTsv && glueTasksFor(cells).length > 0 && !text.startsWith('"')) return split(text, { delimiter, quote: false });
  try {
    return split(text, { delimiter, trim: !isTsv });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (isTsv) return split(text, { delimiter, quote: false });
    throw new FaithSteerError(
      `${file}, line ${error.lines}: not valid CSV (${printable(error.message)}). ` +
        'Put a cell with quotation marks in quotes, and double them: "a ""b"" c".',
    );
  }
}

/** Numbers each record by the line on which it starts, and leaves out those with nothing in them. */
function split(text: string, options: Options): Line[] {
  let next = 1;
  return parse(text, { ...options, record_delimiter: "\n", relax_column_count: true })
    .map((cells) => {
      const row = next;
      next += cells.join("").split("\n").length;
      return { row, cells };
    })
    .filter(({ cells }) => !cells.every(isBlank));
}

function toRow({ row, cells }: Line, header: Header): Row {
  const names = header.cells;
  const width = names.findLastIndex(Boolean) + 1;
  if (row < header.row) return { row, problem: `is above the header, which is on line ${header.row}` };
  if (names.every((name, index) => name === cells[index]?.trim())) return { row, problem: "repeats the header" };
  if (cells.length < width || !cells.slice(width).every(isBlank)) {
    return { row, problem: `must have ${width} cells, got ${cells.length}` };
  }
  // In a TSV without quoting, two stray quotation marks can make one well-formed row out of several.
  if (header.delimiter === "\t" && cells.some((cell) => cell.includes("\n") && cell.split("\t").length >= width)) {
    const last = row + cells.join("").split("\n").length - 1;
    return { row, problem: `an unpaired quotation mark joins lines ${row} to ${last}` };
  }
  const entries = names.map((name, index) => [name, cells[index]]).filter(([name]) => name !== "");
  return { row, value: Object.fromEntries(entries) };
}
