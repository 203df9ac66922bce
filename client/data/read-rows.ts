import { readFile } from "node:fs/promises";
import { extname, resolve } from "node:path";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { FaithSteerError } from "../base/errors.js";
import { printable, quoted } from "../base/printable.js";
import { type Fields, isFields } from "./cells.js";
import type { SkippedRow } from "./item.js";
import { MalformedRow } from "./question.js";
import { readJson } from "./read-json.js";
import { type HeaderTest, itemHeader, readTable, readTextFile } from "./read-table.js";
import type { ReaderOptions } from "./reader-options.js";

/** One record of a file, or the reason why it could not be parsed. */
export type Row = { row: number; split?: string } & ({ value: unknown } | { problem: string });

export interface Rows {
  /** Such as "JSON Lines", or "gzipped CSV". */
  format: string;
  rows: Row[];
  /** The whole file, where it is one JSON value. */
  document?: unknown;
}

export interface FileContent {
  /** The name for messages and results. */
  file: string;
  path: string;
  bytes: Uint8Array;
}

export const MOST_UNZIPPED_BYTES = 256e6;
// V8 cannot hold a longer string.
const MOST_TEXT_BYTES = 500e6;
const LOOKS_LIKE_JSON = /^\s*(\{|\[\s*[[\]{"'/]|\/[/*])/;

export async function readContent(path: string, file: string = path): Promise<FileContent> {
  const bytes = await readFile(path).catch((error: Error) => {
    throw new FaithSteerError(`${file}: cannot be read (${error.message})`);
  });
  return { file, path: resolve(path), bytes };
}

/** Parses a file in any of the formats. A table's header is the first line that passes a test, tried in order. */
export async function readRows(content: FileContent, options: ReaderOptions, ...tests: HeaderTest[]): Promise<Rows> {
  const { file, path, bytes } = content;
  const headerTests = tests.length > 0 ? tests : [itemHeader(options)];
  const extension = extname(path.replace(/\.gz$/i, "")).toLowerCase();
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return parseRows(file, extension, bytes, headerTests);
  const inner = await parseRows(file, extension, await unzip(file, bytes), headerTests);
  return { ...inner, format: `gzipped ${inner.format}` };
}

/** Passes each well-formed row to `read`. A row is listed as malformed if `read` throws a MalformedRow. */
export function readEach<T>(
  rows: Row[],
  read: (fields: Fields, row: number) => T,
): { values: T[]; malformed: SkippedRow[] } {
  const values: T[] = [];
  const malformed: SkippedRow[] = [];
  for (const entry of rows) {
    try {
      if ("problem" in entry) throw new MalformedRow(entry.problem);
      if (!isFields(entry.value)) throw new MalformedRow(`must be a JSON object, got ${quoted(entry.value)}`);
      values.push(read(entry.value, entry.row));
    } catch (error) {
      if (!(error instanceof MalformedRow)) throw error;
      malformed.push({ row: entry.row, reason: printable(error.message) });
    }
  }
  return { values, malformed };
}

export function recordsOf(rows: Row[]): Fields[] {
  return rows.flatMap((row) => ("value" in row && isFields(row.value) ? [row.value] : []));
}

export function noUsableRows(file: string, [first, ...others]: SkippedRow[]): FaithSteerError {
  const cause = first ? `all ${others.length + 1} are malformed. Row ${first.row}: ${first.reason}` : "it is empty";
  return new FaithSteerError(`${file}: no usable rows: ${cause}`);
}

async function parseRows(file: string, extension: string, bytes: Uint8Array, tests: HeaderTest[]): Promise<Rows> {
  if (extension === ".parquet" || Buffer.from(bytes.subarray(0, 4)).toString() === "PAR1") {
    const { readParquet } = await import("./read-parquet.js");
    return readParquet(file, bytes);
  }
  const text = decode(file, bytes).replace(/\r\n?/g, "\n");
  const isJson = extension.startsWith(".json") || (!/^\.[ct]sv$/.test(extension) && LOOKS_LIKE_JSON.test(text));
  if (isJson) return readJson(file, text, extension === ".jsonl");
  return (["", ".txt"].includes(extension) ? readTextFile : readTable)(file, text, tests);
}

async function unzip(file: string, bytes: Uint8Array): Promise<Uint8Array> {
  try {
    return await promisify(gunzip)(bytes, { maxOutputLength: MOST_UNZIPPED_BYTES, chunkSize: 2 ** 20 });
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new FaithSteerError(
      code === "ERR_BUFFER_TOO_LARGE"
        ? `${file}: a gzipped file must expand to at most ${MOST_UNZIPPED_BYTES / 1e6} MB, and this one expands to more. Give a sample of its rows.`
        : `${file}: the gzipped file is damaged or cut short (${message})`,
    );
  }
}

function decode(file: string, bytes: Uint8Array): string {
  if (bytes.length > MOST_TEXT_BYTES) {
    throw new FaithSteerError(
      `${file}: must be at most ${MOST_TEXT_BYTES / 1e6} MB, got ${Math.ceil(bytes.length / 1e6)} MB. Give a sample of its rows.`,
    );
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new FaithSteerError(
      `${file}: not UTF-8 text. Save it as JSON, JSON Lines, CSV or TSV in UTF-8, or as Parquet.`,
    );
  }
}
