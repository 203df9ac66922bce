// What every free-text file shares: finding the columns, listing malformed rows and repeats, and marking groups.
import { hash } from "node:crypto";
import { parse } from "node:path";
import { type Fields, isBlank } from "../cells.js";
import type { SkippedRow } from "../item.js";
import { oncePerColumnSet } from "../named-columns.js";
import { MalformedRow } from "../question.js";
import { type FileContent, type Row, type Rows, readContent, readEach, readRows } from "../read-rows.js";
import type { HeaderTest } from "../read-table.js";
import type { ReaderOptions } from "../reader-options.js";
import { UnusedColumns } from "../unused-columns.js";
import { type TextRows, textRowsOf } from "./documents.js";
import { markGroups } from "./groups.js";
import { isMessage } from "./messages.js";
import { findTextLayout, type TextColumns, type TextLayout } from "./text-columns.js";
import type { Ask } from "./text-data.js";

export interface TextFile extends TextRows {
  file: string;
  sha256: string;
  format: string;
}

/** What one row gave. `asks` are all of the asks inside `value`, and `key` is equal for rows that repeat each other. */
export interface Entry<T> {
  value: T;
  asks: Ask[];
  key: unknown;
}

export function textHeader(options: ReaderOptions): HeaderTest {
  return (cells) =>
    !("problem" in findTextLayout(cells, options)) || isMessage(Object.fromEntries(cells.map((cell) => [cell, ""])));
}

export async function openTextFile(file: string, options: ReaderOptions): Promise<TextFile> {
  const content = await readContent(file);
  return textFileFrom(content, await readRows(content, options, textHeader(options)), options);
}

export function textFileFrom({ file, path, bytes }: FileContent, rows: Rows, options: ReaderOptions): TextFile {
  const { name } = parse(path.replace(/\.gz$/i, ""));
  return { file, sha256: hash("sha256", bytes), format: rows.format, ...textRowsOf(file, name, rows, options) };
}

/** Reads the rows of one file, a split at a time. */
export class EntryReader<T> {
  readonly malformed: SkippedRow[] = [];
  readonly duplicates: SkippedRow[] = [];
  /** The columns of the first usable row. */
  described?: { columns: TextColumns; ignoredColumns: string[] };
  readonly layoutOf: (fields: Fields) => TextLayout | { problem: string };
  private readonly unused = new UnusedColumns();
  private readonly rowAsks: { asks: Ask[]; id?: string }[] = [];

  constructor(
    private readonly file: string,
    options: ReaderOptions,
    private readonly readRow: (fields: Fields, layout: TextLayout, row: number) => Entry<T>,
  ) {
    this.layoutOf = oncePerColumnSet((names) => findTextLayout(names, options));
  }

  read(rows: Row[]): T[] {
    const firstRows = new Map<string, number>();
    const { values, malformed } = readEach(rows, (fields, row): T[] => {
      const layout = this.layoutOf(fields);
      if ("problem" in layout) throw new MalformedRow(layout.problem);
      const { value, asks, key } = this.readRow(fields, layout, row);
      const digest = hash("sha256", JSON.stringify(key), "base64");
      const twin = firstRows.get(digest);
      if (twin) {
        this.duplicates.push({ row, reason: `repeats row ${twin}` });
        return [];
      }
      firstRows.set(digest, row);
      for (const ask of asks) ask.source = { file: this.file, row };
      this.note(fields, layout.columns, asks);
      return [value];
    });
    for (const row of malformed) this.malformed.push(row);
    return values.flat(1) as T[];
  }

  /** Call this after the last split. It marks the groups, and returns the warnings about unused columns. */
  finish(): string[] {
    markGroups(this.rowAsks);
    for (const skipped of [this.malformed, this.duplicates]) skipped.sort((a, b) => a.row - b.row);
    return this.unused.warnings(["context", "system", "history"]);
  }

  private note(fields: Fields, columns: TextColumns, asks: Ask[]): void {
    const used = Object.values(columns);
    const id = columns.id && fields[columns.id];
    this.rowAsks.push({ asks, id: isBlank(id) ? undefined : `${id}` });
    this.described ??= { columns, ignoredColumns: Object.keys(fields).filter((name) => !used.includes(name)) };
    const textsOf = ({ system, history = [], user }: Ask): unknown[] => [
      system,
      ...history.map(({ text }) => text),
      user,
    ];
    this.unused.examine(fields, used, () => asks.flatMap(textsOf).join("\n"));
  }
}
