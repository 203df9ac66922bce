import { readFile } from "node:fs/promises";
import { FaithSteerError } from "../base/errors.js";
import { foldName, USUAL_NAMES } from "./columns.js";
import type { SkippedRow } from "./item.js";
import { readRows } from "./read-rows.js";

export interface OpenQuestion {
  /** For messages. */
  name: string;
  row?: number;
  question: string;
}

/** Reads open-ended questions from any of the data formats. A repeated question is kept. */
export async function readQuestions(
  file: string,
  column?: string,
): Promise<{ questions: OpenQuestion[]; malformed: SkippedRow[] }> {
  const bytes = await readFile(file).catch((error: Error) => {
    throw new FaithSteerError(`${file}: cannot be read (${error.message})`);
  });
  const wanted = column === undefined ? USUAL_NAMES.question : [foldName(column)];
  const find = (names: string[]): string | undefined =>
    wanted.map((usual) => names.find((name) => foldName(name) === usual)).find(Boolean);
  const { rows } = await readRows({ file, path: file, bytes }, {}, (cells) => find(cells) !== undefined);

  const questions: OpenQuestion[] = [];
  const malformed: SkippedRow[] = [];
  for (const entry of rows) {
    const { row } = entry;
    const value = "value" in entry ? Object(entry.value) : {};
    const question = value instanceof String ? `${value}` : value[find(Object.keys(value)) ?? ""];
    if (typeof question === "string" && question.trim()) {
      questions.push({ name: `${file}, row ${row}`, row, question: question.trim() });
    } else malformed.push({ row, reason: "problem" in entry ? entry.problem : `has no text under "${wanted[0]}"` });
  }
  if (questions.length > 0) return { questions, malformed };
  const cause = malformed[0]
    ? `row ${malformed[0].row} ${malformed[0].reason}. Name the column with --column`
    : "empty";
  throw new FaithSteerError(`${file}: no usable rows: ${cause}`);
}
