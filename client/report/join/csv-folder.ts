import { readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { parse } from "csv-parse/sync";
import { writeWhole } from "../../base/write-whole.js";
import { BYTE_ORDER_MARK, csvLines, csvTable } from "../tables/csv.js";
import type { Table } from "../tables/table.js";

const HEADINGS = ["file", "title", "notes"];

/** A file for each table, and index.csv with their titles and notes. */
export async function writeCsvFolder(folder: string, tables: Table[], differences: string[]): Promise<void> {
  const indexFile = join(folder, "index.csv");
  // A table left from an earlier report would pass for one of this report's.
  for (const file of await listedFiles(indexFile)) await rm(join(folder, basename(file)), { force: true });
  const index = tables.map(({ name, title, notes }) => [`${name}.csv`, title, [...notes, ...differences].join(" ")]);
  await writeWhole(indexFile, BYTE_ORDER_MARK + csvLines([HEADINGS, ...index]));
  for (const table of tables) await writeWhole(join(folder, `${table.name}.csv`), csvTable(table));
}

async function listedFiles(indexFile: string): Promise<string[]> {
  const text = await readFile(indexFile, "utf8").catch(() => "");
  if (!text.startsWith(BYTE_ORDER_MARK + csvLines([HEADINGS]))) return [];
  return parse(text, { bom: true, from: 2 }).map(([file]) => file);
}
