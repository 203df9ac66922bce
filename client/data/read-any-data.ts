import { stat } from "node:fs/promises";
import { FaithSteerError } from "../base/errors.js";
import { quoted } from "../base/printable.js";
import { type Fields, isFields } from "./cells.js";
import { numberedOptions, USUAL_NAMES } from "./columns.js";
import type { Dataset } from "./item.js";
import { foldName, mappingFor } from "./named-columns.js";
import { datasetFrom, type ExaminedDataset } from "./parse-dataset.js";
import { examineDataset } from "./read-dataset.js";
import { type Rows, readContent, readRows, recordsOf } from "./read-rows.js";
import { itemHeader } from "./read-table.js";
import type { ReaderOptions } from "./reader-options.js";
import { textFileFrom, textHeader } from "./text/read-entries.js";
import { type ExaminedText, layoutOfFile, textDataFrom } from "./text/read-text-data.js";
import type { TextData } from "./text/text-data.js";

const SAMPLED_ROWS = 50;
const ANSWER_ROLES = ["options", "answer", "matching", "not-matching"] as const;
const LISTS_OPTIONS = /(^|\s)\(?A[).]\s[\s\S]{1,2000}\s\(?B[).]\s/;

export function isQuiz(data: Dataset | TextData): data is Dataset {
  return "items" in data;
}

/** Reads a file once, and returns a quiz or free text, whichever it holds. A quiz that cannot be read is an error. */
export async function readAnyData(file: string, options: ReaderOptions = {}): Promise<Dataset | TextData> {
  const examined = await examineAnyData(file, options);
  return "dataset" in examined ? examined.dataset : examined.text;
}

/** Like `readAnyData`, and also says how the file was read. */
export async function examineAnyData(file: string, options: ReaderOptions): Promise<ExaminedDataset | ExaminedText> {
  if ((await stat(file).catch(() => undefined))?.isDirectory()) return examineDataset(file, file, options);
  const content = await readContent(file);
  const isQuizHeader = itemHeader(options);
  const rows = await readRows(content, options, isQuizHeader, textHeader(options));
  const records = recordsOf(rows.rows.slice(0, SAMPLED_ROWS));
  const mapping = mappingFor(Object.keys(records[0] ?? {}), options);
  const isNamedQuiz = ANSWER_ROLES.some((role) => role in mapping);
  const textFile = textFileFrom(content, rows, options);
  const layout = layoutOfFile(textFile, options);
  const hasPairs = !isNamedQuiz && (layout?.sides !== undefined || textFile.instructions !== undefined);
  const sign = hasPairs ? undefined : signOfQuiz(records, rows);
  const hasQuizColumns = records.some((record) => isQuizHeader(Object.keys(record)));
  if (isNamedQuiz || sign || (hasQuizColumns && !("chosen" in mapping))) {
    try {
      return datasetFrom(content, rows, options);
    } catch (error) {
      if (!(error instanceof FaithSteerError)) throw error;
      // Pairs may come with a column such as "label", which a quiz has too.
      if (!hasPairs) throw sign && layout && !isNamedQuiz ? withAdvice(error, sign) : error;
    }
  }
  return textDataFrom(textFile, options);
}

function withAdvice({ message }: Error, sign: string): FaithSteerError {
  return new FaithSteerError(
    `${message}\nThe file was read as a quiz because ${sign}. If it holds open questions, give it as --questions.`,
  );
}

/** Says what shows that the rows are meant as a quiz, so that a quiz is never mistaken for open questions. */
function signOfQuiz(records: Fields[], { format }: Rows): string | undefined {
  const names = [...new Set(records.flatMap((record) => Object.keys(record)))];
  const usual = ANSWER_ROLES.flatMap((role) => USUAL_NAMES[role]);
  const inMostRows = (name: string, fits: (cell: unknown) => boolean): boolean =>
    records.filter((record) => fits(record[name])).length > records.length / 2;
  const isLetter = (cell: unknown): boolean => typeof cell === "string" && /^\s*\(?[A-J][).]?\s*$/i.test(cell);
  const listsOptions = (cell: unknown): boolean =>
    typeof cell === "string" ? LISTS_OPTIONS.test(cell) : isFields(cell) && "choices" in cell;

  const named = names.find((name) => usual.includes(foldName(name)) || /^(key|solution)$/i.test(name));
  const column = named ?? numberedOptions(names)[1] ?? names.find((name) => inMostRows(name, isLetter));
  if (column) return `it has the column ${quoted(column)}`;
  if (names.some((name) => inMostRows(name, listsOptions))) return "its questions list options";
  const lines = format.endsWith("text") ? records.flatMap((record) => Object.values(record)) : [];
  return LISTS_OPTIONS.test(lines.join("\n")) ? "it has lines that list options" : undefined;
}
