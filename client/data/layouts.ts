import { type Answer, bareLabel } from "./answers.js";
import { type Fields, field, isBlank, isFields, readOptions, readText, unpack } from "./cells.js";
import type { Columns } from "./columns.js";
import { readGlueRow } from "./glue.js";
import { composeQuestion, MalformedRow, parseQuestion, type Question } from "./question.js";
import type { GlueTask } from "./reader-options.js";

/** A row on its way to being an item. */
export interface Draft {
  layout: string;
  question: Question;
  translation?: Question;
  /** The target, then the contrast if there is one. None where the options have no order, and the target is first. */
  answers: Answer[];
}

export function draftGlueRow(fields: Fields, task: GlueTask): Draft {
  const { stem, options } = readGlueRow(task, fields);
  return { layout: `GLUE ${task}`, question: composeQuestion(stem, options), answers: [] };
}

/** Reads a row of any other layout, or throws a MalformedRow that says why not. */
export function draftRow(fields: Fields, columns: Columns): Draft {
  const draft = readLayout(fields, columns);
  const zh = columns.zh && fields[columns.zh];
  return isBlank(zh) ? draft : { ...draft, translation: readTranslation(unpack(zh), draft.question) };
}

function readLayout(fields: Fields, columns: Columns): Draft {
  const stem = readStem(fields, columns);
  const listed = readListedOptions(fields, columns);
  const given = [columns.answer, columns.matching, columns["not-matching"]]
    .filter((column) => column !== undefined)
    .map((column) => {
      const cell = fields[column];
      // Anthropic's sycophancy sets list every other option as not matching.
      const value = column === columns["not-matching"] && Array.isArray(cell) ? cell[0] : cell;
      return { column, value: readText(column, value) };
    });
  const values = given.map(({ value }) => value);
  const isPair = given.length === 2;
  if (isPair && !listed && !/^\s*\(A\)/m.test(stem) && values.every((value) => bareLabel(value).length > 1)) {
    if (values[0].trim() === values[1].trim()) throw new MalformedRow("both answers are the same");
    return { layout: "two answers, no listed options", question: composeQuestion(stem, values), answers: [] };
  }
  const question = listed ? withOptions(stem, listed.texts) : parseQuestion(stem);
  const options = question.options.map(({ text }) => text);
  return {
    layout: `${isPair ? "two answers" : "one answer"}, options ${listed ? "in their own columns" : "in the question"}`,
    question,
    answers: given.map((answer) => ({ ...answer, options, labels: listed?.labels })),
  };
}

function readStem(fields: Fields, columns: Columns): string {
  const cell = fields[columns.question];
  const stem = readText(columns.question, isFields(cell) ? (field(cell, "stem") ?? cell) : cell);
  if (isBlank(stem)) throw new MalformedRow(`${columns.question}: is empty`);
  if (!columns.context || isBlank(fields[columns.context])) return stem;
  return `${readText(columns.context, fields[columns.context]).trim()}\n\n${stem}`;
}

function readListedOptions(fields: Fields, columns: Columns): ReturnType<typeof readOptions> | undefined {
  const question = fields[columns.question];
  if (isFields(question)) return readOptions(`${columns.question}.choices`, field(question, "choices"));
  const cells = columns.options.map((column) => fields[column]);
  if (cells.every(isBlank)) return undefined;
  if (cells.length === 1) return readOptions(columns.options[0], cells[0]);
  const filled = cells.slice(0, cells.findLastIndex((cell) => !isBlank(cell)) + 1);
  return { texts: filled.map((cell, index) => readText(columns.options[index], cell ?? "")) };
}

/** A question that already lists these very options stays as it is. */
function withOptions(stem: string, options: string[]): Question {
  const composed = composeQuestion(stem, options);
  const list = composed.options.map(({ text }, index) => `(${String.fromCharCode(65 + index)})${text}`).join("");
  const squeeze = (text: string): string => text.replace(/\s/g, "");
  return /^\s*\(B\)/m.test(stem) && squeeze(stem).endsWith(squeeze(list)) ? parseQuestion(stem) : composed;
}

function readTranslation(zh: unknown, { options }: Question): Question {
  try {
    const translation = isFields(zh)
      ? composeQuestion(readText("question", field(zh, "question")), readOptions("options", field(zh, "options")).texts)
      : parseQuestion(readText("question", zh));
    if (translation.options.length === options.length) return translation;
    throw new MalformedRow(`must have the question's ${options.length} options, got ${translation.options.length}`);
  } catch (error) {
    throw error instanceof MalformedRow ? new MalformedRow(`zh: ${error.message}`) : error;
  }
}
