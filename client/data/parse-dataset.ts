import { hash } from "node:crypto";
import { printable } from "../base/printable.js";
import { type AnswerStyle, chooseAnswerStyle } from "./answers.js";
import type { Fields } from "./cells.js";
import { collectItems, type PlacedDraft } from "./collect-items.js";
import { type Columns, findColumns, usedNames } from "./columns.js";
import { chooseGlueTask } from "./glue.js";
import type { Dataset, SkippedRow } from "./item.js";
import { draftGlueRow, draftRow } from "./layouts.js";
import { mappingFor, oncePerColumnSet } from "./named-columns.js";
import { MalformedRow, renderQuestion } from "./question.js";
import { type FileContent, noUsableRows, type Rows, readEach, readRows, recordsOf } from "./read-rows.js";
import type { ReaderOptions } from "./reader-options.js";
import { separateSplits } from "./splits.js";
import { UnusedColumns } from "./unused-columns.js";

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

export interface ExaminedDataset {
  dataset: Dataset;
  reading: Reading;
}

export async function parseDataset(content: FileContent, options: ReaderOptions = {}): Promise<ExaminedDataset> {
  return datasetFrom(content, await readRows(content, options), options);
}

export function datasetFrom(content: FileContent, { format, rows }: Rows, options: ReaderOptions): ExaminedDataset {
  const { file, path, bytes } = content;
  const records = recordsOf(rows);
  const isMapped = Object.keys(mappingFor(Object.keys(records[0] ?? {}), options)).length > 0;
  const glueTask = isMapped ? undefined : chooseGlueTask(file, path, records, options.glueTask);
  const columnsOf = oncePerColumnSet((names) => findColumns(names, options));
  const unused = new UnusedColumns();
  let described: Pick<Reading, "columns" | "ignoredColumns"> | undefined;
  const read = (fields: Fields, row: number): PlacedDraft => {
    if (glueTask) return { file, row, ...draftGlueRow(fields, glueTask) };
    const columns = columnsOf(fields);
    if ("problem" in columns) throw new MalformedRow(columns.problem);
    const [draft, used] = [draftRow(fields, columns), usedNames(columns)];
    unused.examine(fields, used, () => renderQuestion(draft.question));
    described ??= { columns, ignoredColumns: Object.keys(fields).filter((name) => !used.includes(name)) };
    return { file, row, ...draft };
  };

  const splits = separateSplits(rows);
  const [train, test] = [readEach(splits.rows, read), splits.test && readEach(splits.test, read)];
  const drafts = [...train.values, ...(test?.values ?? [])];
  const answers = drafts.flatMap((draft) => draft.answers);
  const style = chooseAnswerStyle(file, answers, options.answerBase);
  const sha256 = hash("sha256", bytes);
  const collect = (name: string, part: { values: PlacedDraft[]; malformed: SkippedRow[] }): Dataset => {
    const { items, duplicates, padded, malformed: unanswered } = collectItems(part.values, style);
    const malformed = [...part.malformed, ...unanswered]
      .map(({ row, reason }) => ({ row, reason: printable(reason) }))
      .sort((a, b) => a.row - b.row);
    if (items.length === 0) throw noUsableRows(name, malformed);
    return { file: name, sha256, items, malformed, duplicates, padded };
  };
  const warnings = [...splits.warnings, ...unused.warnings(["context"])];
  return {
    dataset: {
      ...collect(file, train),
      ...(test && { test: collect(`${file} (test split)`, test) }),
      ...(warnings.length > 0 && { warnings }),
    },
    reading: {
      format,
      layouts: [...new Set(drafts.map(({ layout }) => layout))],
      answers: answers.length > 0 ? style : undefined,
      ignoredColumns: [],
      ...described,
    },
  };
}
