import { extname } from "node:path";
import { FaithSteerError } from "../base/errors.js";
import { readJson } from "./read-json.js";
import { type HeaderTest, itemHeader, readTable } from "./read-table.js";
import type { ReaderOptions } from "./reader-options.js";

/** One record of a file, or why it could not be parsed. */
export type Row = { row: number; value: unknown } | { row: number; problem: string };

export interface Rows {
  format: "JSON" | "JSON Lines" | "CSV" | "TSV" | "Parquet";
  rows: Row[];
}

export interface FileContent {
  /** The name for messages and results. */
  file: string;
  path: string;
  bytes: Uint8Array;
}

export async function readRows(
  { file, path, bytes }: FileContent,
  options: ReaderOptions,
  isHeader: HeaderTest = itemHeader(options),
): Promise<Rows> {
  const extension = extname(path).toLowerCase();
  if (extension === ".parquet" || Buffer.from(bytes.subarray(0, 4)).toString() === "PAR1") {
    const { readParquet } = await import("./read-parquet.js");
    return readParquet(file, bytes);
  }
  const text = decode(file, bytes).replace(/\r\n?/g, "\n");
  const isJson = extension.startsWith(".json") || (!/^\.[ct]sv$/.test(extension) && /^\s*([[{]|\/[/*])/.test(text));
  return isJson ? readJson(file, text, extension === ".jsonl") : readTable(file, text, isHeader);
}

function decode(file: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new FaithSteerError(
      `${file}: not UTF-8 text. Save it as JSON, JSON Lines, CSV or TSV in UTF-8, or as Parquet.`,
    );
  }
}
