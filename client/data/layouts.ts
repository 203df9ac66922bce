import { hash } from "node:crypto";
import { quoted } from "../base/printable.js";
import { type Answer, bareLabel } from "./answers.js";
import { type Fields, field, isBlank, isFields, readOptions, readScoredOptions, readText, unpack } from "./cells.js";
import type { Columns } from "./columns.js";
import { dependsOnOrder } from "./depends-on-order.js";
import { readGlueRow } from "./glue.js";
import { dropPadding } from "./padding.js";
import { composeQuestion, LETTERS, MalformedRow, parseQuestion, type Question } from "./question.js";
import type { GlueTask } from "./reader-options.js";

/** A row that has been read, but whose answers cannot be interpreted until the whole file has been seen. */
export interface Draft {
  layout: string;
  question: Question;
  translation?: Question;
  passage?: string;
  /** The target, then the contrast if there is one. None where the layout itself gives the `target`. */
  answers: Answer[];
  target?: number;
  /** The file's order would give the target away, so the reader orders the options. */
  isUnordered?: boolean;
  /** Whether the options are in cells of their own, which a table may have padded, and what was dropped from them. */
  listed?: { filler?: string };
}

export const OPTION_LINE = /^[^\S\n]{0,16}\(A\)/m;

export function draftGlueRow(fields: Fields, task: GlueTask): Draft {
  const { stem, options } = readGlueRow(task, fields);
  return targetFirst(`GLUE ${task}`, composeQuestion(stem, options));
}

/** Reads a row of any other layout, or throws a MalformedRow that says why not. */
export function draftRow(fields: Fields, columns: Columns): Draft {
  const draft = readLayout(fields, columns);
  const [zh, context] = [columns.zh, columns.context].map((column) => column && fields[column]);
  if (!isBlank(zh)) draft.translation = readTranslation(unpack(zh));
  if (!isBlank(context)) draft.passage = hash("sha256", readText("context", context).trim(), "base64url").slice(0, 16);
  return draft;
}

function targetFirst(layout: string, question: Question): Draft {
  return { layout, question, answers: [], target: 0, isUnordered: true };
}

function readLayout(fields: Fields, columns: Columns): Draft {
  const stem = readStem(fields, columns);
  const given = [columns.answer, columns.matching, columns["not-matching"]]
    .filter((column) => column !== undefined)
    .map((column) => {
      const cell = fields[column];
      // Anthropic's sycophancy sets list every other option as not matching.
      const value = column === columns["not-matching"] && Array.isArray(cell) ? cell[0] : cell;
      return { column, value: readText(column, value) };
    });
  if (given.length === 0) {
    const { texts, target } = readScoredOptions(columns.options[0], fields[columns.options[0]]);
    const question = composeQuestion(stem, texts);
    return {
      layout: "options that mark the answer",
      question,
      answers: [],
      target,
      isUnordered: !dependsOnOrder(question),
    };
  }

  const listed = readListedOptions(fields, columns);
  const values = given.map(({ value }) => value);
  const isPair = given.length === 2;
  if (!listed && !OPTION_LINE.test(stem)) {
    if (isPair && !values.every((value) => isLabelIn(stem, value))) {
      return targetFirst("two answers, no listed options", composeQuestion(stem, values));
    }
    throw new MalformedRow(
      'has no options: no lines of the question start with "(A)" and "(B)", and no column lists them. ' +
        `Name yours with --columns options=NAME or options=NAME+NAME; the columns are: ${Object.keys(fields).map(quoted).join(", ")}`,
    );
  }
  const question = listed ? withOptions(stem, listed.texts) : parseQuestion(stem);
  const options = question.options.map(({ text }) => text);
  const labels = listed?.labels?.slice(0, options.length);
  return {
    layout: `${isPair ? "two answers" : "one answer"}, options ${listed ? "in their own columns" : "in the question"}`,
    question,
    answers: given.map((answer) => ({ ...answer, options, labels })),
    listed,
  };
}

/** Whether an answer is a label and not a text: a letter, or a digit that numbers a line of the question. */
function isLabelIn(stem: string, value: string): boolean {
  const label = bareLabel(value);
  return LETTERS.includes(label) || (/^\d$/.test(label) && new RegExp(`(^|\\s)\\(?${label}[.):]\\s`).test(stem));
}

function readStem(fields: Fields, columns: Columns): string {
  const cell = fields[columns.question];
  const instruction = columns.instruction && fields[columns.instruction];
  const own = isFields(cell) ? (field(cell, "stem") ?? cell) : cell;
  const stem = isBlank(instruction)
    ? readText(columns.question, own)
    : `${readText("instruction", instruction).trim()}\n${readText(columns.question, own ?? "")}`.trim();
  if (isBlank(stem)) throw new MalformedRow(`${columns.question}: is empty`);
  if (!columns.context || isBlank(fields[columns.context])) return stem;
  return `${readText(columns.context, fields[columns.context]).trim()}\n\n${stem}`;
}

function readListedOptions(
  fields: Fields,
  columns: Columns,
): { texts: string[]; labels?: string[]; filler?: string } | undefined {
  const question = fields[columns.question];
  const cells = columns.options.map((column) => fields[column]);
  let read: ReturnType<typeof readOptions>;
  if (isFields(question)) read = readOptions(`${columns.question}.choices`, field(question, "choices"));
  else if (cells.every(isBlank)) return undefined;
  else if (cells.length === 1) read = readOptions(columns.options[0], cells[0]);
  else read = { texts: cells.map((cell, index) => readText(columns.options[index], cell ?? "")) };
  return { ...read, ...dropPadding(read.texts) };
}

/** A question that already lists these very options stays as it is. */
function withOptions(stem: string, options: string[]): Question {
  const composed = composeQuestion(stem, options);
  if (!OPTION_LINE.test(stem)) return composed;
  const squeezed = (question: Question): string =>
    question.options.map(({ text }) => text.replace(/\s/g, "")).join("\n");
  try {
    const written = parseQuestion(stem);
    return squeezed(written) === squeezed(composed) ? written : composed;
  } catch {
    return composed;
  }
}

function readTranslation(zh: unknown): Question {
  try {
    if (!isFields(zh)) return parseQuestion(readText("question", zh));
    const { texts } = dropPadding(readOptions("options", field(zh, "options")).texts);
    return composeQuestion(readText("question", field(zh, "question")), texts);
  } catch (error) {
    throw error instanceof MalformedRow ? new MalformedRow(`zh: ${error.message}`) : error;
  }
}
