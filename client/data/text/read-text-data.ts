import { FaithSteerError } from "../../base/errors.js";
import type { Fields } from "../cells.js";
import { MalformedRow } from "../question.js";
import { noUsableRows, recordsOf } from "../read-rows.js";
import type { ReaderOptions } from "../reader-options.js";
import { separateSplits } from "../splits.js";
import { lengthCueWarnings } from "../surface-cues.js";
import { readAsk, readExchange, requiredText } from "./conversation.js";
import { type Entry, EntryReader, openTextFile, type TextFile } from "./read-entries.js";
import { describeLayout, findTextLayout, type TextColumns, type TextLayout } from "./text-columns.js";
import { type Ask, askKey, type Exchange, type Source, type TextData, type TextPair } from "./text-data.js";

/** What the reader took a free-text file to be. */
export interface TextReading {
  format: string;
  columns?: TextColumns;
  ignoredColumns: string[];
}

export interface ExaminedText {
  text: TextData;
  reading: TextReading;
}

/** Reads pairs of texts, a trait's file or open-ended questions. A string picks one of AxBench's concepts. */
export async function readTextData(file: string, options: ReaderOptions | string = {}): Promise<TextData> {
  const given = typeof options === "string" ? { concept: options } : options;
  return (await examineText(file, given)).text;
}

/** Like `readTextData`, and also says how the file was read. */
export async function examineText(file: string, options: ReaderOptions): Promise<ExaminedText> {
  return textDataFrom(await openTextFile(file, options), options);
}

/** Reads a file for its questions alone. A file of pairs gives their prompts, and one with splits gives its test split. */
export async function readQuestions(file: string, options: ReaderOptions = {}): Promise<TextData> {
  return onlyQuestions(await readTextData(file, options));
}

export function onlyQuestions({ splits, ...data }: TextData): TextData {
  const questions = splits || data.pairs.length === 0 ? data.questions : promptsOf(data.pairs);
  if (questions.length === 0) throw new FaithSteerError(`${data.file}: must have 1 or more questions, got 0`);
  return { ...data, pairs: [], instructions: [], questions };
}

/** The warnings that `data check` and a run give about a free-text file, apart from its skipped rows. */
export function textWarnings({ pairs, warnings = [] }: TextData): string[] {
  const textOf = ({ ask, answer }: Exchange): string => answer ?? ask?.user ?? "";
  return [
    ...warnings,
    ...lengthCueWarnings(pairs.map(({ positive, negative }) => [textOf(positive), textOf(negative)])),
  ];
}

/** The layout of the file, from the first of its rows that has one. */
export function layoutOfFile({ rows }: TextFile, options: ReaderOptions): TextLayout | undefined {
  const layouts = recordsOf(rows.slice(0, 20))
    .map((record) => findTextLayout(Object.keys(record), options))
    .filter((layout): layout is TextLayout => !("problem" in layout));
  return layouts.find(({ sides }) => sides) ?? layouts[0];
}

export function textDataFrom(textFile: TextFile, options: ReaderOptions): ExaminedText {
  const { file, sha256, format, trait, instructions = [] } = textFile;
  const first = layoutOfFile(textFile, options) ?? { columns: {} };
  const reader = new EntryReader<TextPair | Ask>(file, options, (fields, own, row) => {
    if (own.sides && !first.sides) throw new MalformedRow("is a pair, but the rows above it are questions");
    if (first.sides) return readPair(fields, own.sides === first.sides ? own : first, { file, row });
    const ask = readAsk(fields, own.columns);
    return { value: ask, asks: [ask], key: askKey(ask) };
  });
  const splits = separateSplits(textFile.rows);
  const [train, test] = [splits.rows, splits.test].map((rows) => {
    if (!rows) return undefined;
    const values = reader.read(rows);
    if (values.length === 0) {
      const isTest = rows === splits.test;
      throw noUsableRows(isTest ? `${file} (test split)` : file, reader.malformed.slice(-rows.length));
    }
    return { pairs: values.filter((one) => "positive" in one), questions: values.filter((one) => "user" in one) };
  });
  const warnings = [...splits.warnings, ...reader.finish()];
  const { pairs, questions } = train as NonNullable<typeof train>;
  const text: TextData = {
    ...{ file, sha256, layout: textFile.layout ?? describeLayout(first), pairs, instructions, trait },
    questions: test ? [...test.questions, ...promptsOf(test.pairs)] : questions,
    malformed: reader.malformed,
    duplicates: reader.duplicates,
    ...(test && { splits: { trainQuestions: questions, testPairs: test.pairs } }),
    ...(warnings.length > 0 && { warnings }),
  };
  return { text, reading: { format, ignoredColumns: [], ...(textFile.layout ? {} : reader.described) } };
}

function promptsOf(pairs: TextPair[]): Ask[] {
  const asks = pairs.flatMap(({ positive }) => positive.ask ?? []);
  return [...new Map(asks.toReversed().map((ask) => [askKey(ask), ask])).values()].reverse();
}

function readPair(fields: Fields, { sides, columns }: TextLayout, source: Source): Entry<TextPair> {
  const readSide = (side: string): Exchange => {
    if (sides === "prompts") return { ask: readAsk(fields, { ...columns, question: side }) };
    if (sides === "answers" || (columns.question ?? columns.conversation)) return readExchange(fields, columns, side);
    return { answer: requiredText(fields, side) };
  };
  const [positive, negative] = [columns.chosen, columns.rejected].map((side) => readSide(side as string));
  const key = [positive, negative].map(({ ask, answer }) => JSON.stringify([ask && askKey(ask), answer]));
  if (key[0] === key[1]) throw new MalformedRow("its two sides are the same");
  return { value: { positive, negative, source }, asks: [positive.ask ?? [], negative.ask ?? []].flat(), key };
}
