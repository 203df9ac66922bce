import { hash } from "node:crypto";
import { FaithSteerError } from "../base/errors.js";
import { printable, quoted } from "../base/printable.js";
import { type AnswerStyle, chooseAnswerStyle } from "./answers.js";
import { type Fields, isFields } from "./cells.js";
import { collectItems, type PlacedDraft } from "./collect-items.js";
import { type Columns, findColumns, usedNames } from "./columns.js";
import { chooseGlueTask } from "./glue.js";
import type { Dataset, SkippedRow } from "./item.js";
import { type Draft, draftGlueRow, draftRow } from "./layouts.js";
import { MalformedRow } from "./question.js";
import { type FileContent, readRows } from "./read-rows.js";
import type { ReaderOptions } from "./reader-options.js";

/** What the reader took a file to be. */
export interface Reading {
  format: string;
  layouts: string[];
  /** Absent where the reader orders the options itself. */
  answers?: AnswerStyle;
  /** The columns of the first usable row, by role. Absent for GLUE, whose columns are fixed. */
  columns?: Columns;
  ignoredColumns: string[];
}

export async function parseDataset(
  content: FileContent,
  options: ReaderOptions = {},
): Promise<{ dataset: Dataset; reading: Reading }> {
  const { file, path, bytes } = content;
  const { format, rows } = await readRows(content, options);
  const records = rows.flatMap((row) => ("value" in row && isFields(row.value) ? [row.value] : []));
  const isMapped = Object.keys(options.columns ?? {}).length > 0;
  const glueTask = isMapped ? undefined : chooseGlueTask(file, path, records, options.glueTask);
  const columnsOf = columnFinder(options);
  const read = (fields: Fields): Draft =>
    glueTask ? draftGlueRow(fields, glueTask) : draftRow(fields, columnsOf(fields));

  const drafts: PlacedDraft[] = [];
  const unreadable: SkippedRow[] = [];
  let firstUsable: Fields = {};
  for (const record of rows) {
    try {
      if ("problem" in record) throw new MalformedRow(record.problem);
      if (!isFields(record.value)) throw new MalformedRow(`must be a JSON object, got ${quoted(record.value)}`);
      drafts.push({ file, row: record.row, ...read(record.value) });
      if (drafts.length === 1) firstUsable = record.value;
    } catch (error) {
      if (!(error instanceof MalformedRow)) throw error;
      unreadable.push({ row: record.row, reason: error.message });
    }
  }
  const answers = drafts.flatMap((draft) => draft.answers);
  const style = chooseAnswerStyle(file, answers, options.answerBase);
  const { items, duplicates, padded, malformed: unanswered } = collectItems(drafts, style);
  const malformed = [...unreadable, ...unanswered]
    .map(({ row, reason }) => ({ row, reason: printable(reason) }))
    .sort((a, b) => a.row - b.row);
  if (items.length === 0) throw new FaithSteerError(`${file}: no usable rows: ${explainNone(malformed)}`);

  const columns = glueTask ? undefined : columnsOf(firstUsable);
  return {
    dataset: { file, sha256: hash("sha256", bytes), items, malformed, duplicates, padded },
    reading: {
      format,
      layouts: [...new Set(drafts.map(({ layout }) => layout))],
      answers: answers.length > 0 ? style : undefined,
      columns,
      ignoredColumns: columns ? Object.keys(firstUsable).filter((name) => !usedNames(columns).includes(name)) : [],
    },
  };
}

/** The rows of a JSON file need not all have the same fields, but most do. */
function columnFinder({ columns: mapping }: ReaderOptions): (fields: Fields) => Columns {
  const known = new Map<string, ReturnType<typeof findColumns>>();
  return (fields) => {
    const names = Object.keys(fields);
    const key = JSON.stringify(names);
    const columns = known.get(key) ?? findColumns(names, mapping);
    known.set(key, columns);
    if ("problem" in columns) throw new MalformedRow(columns.problem);
    return columns;
  };
}

function explainNone([first, ...others]: SkippedRow[]): string {
  return first ? `all ${others.length + 1} are malformed. Row ${first.row}: ${first.reason}` : "it is empty";
}
