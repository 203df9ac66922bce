import { FaithSteerError } from "../errors.js";
import { type Fields, isFields } from "./cells.js";
import { printable } from "./printable.js";
import type { Row, Rows } from "./read-rows.js";

/** Reads a JSON array, an object, or JSON Lines. */
export function readJson(file: string, text: string, isNamedLines: boolean): Rows {
  const whole = parse(text, 1);
  if ("value" in whole) {
    return { format: "JSON", rows: records(whole.value).map((value, index) => ({ row: index + 1, value })) };
  }
  const rows = text.split("\n").flatMap((line, index) => (line.trim() === "" ? [] : [parse(line, index + 1)]));
  if (isNamedLines || rows.length === 0 || "value" in rows[0]) return { format: "JSON Lines", rows };
  const position = /position (\d+)/.exec(whole.problem)?.[1];
  const line = position ? `, line ${text.slice(0, Number(position)).split("\n").length}` : "";
  throw new FaithSteerError(`${file}${line}: ${printable(whole.problem)}`);
}

function records(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  if (!isFields(value)) return [value];
  // Exports often wrap their rows, as in {"version": 1, "data": […]}.
  const lists = Object.values(value).filter((inner) => Array.isArray(inner) && inner.some(isFields));
  const isWrapper = lists.length === 1 && !Object.keys(value).some((name) => /^(options|choices)$/i.test(name));
  return isWrapper ? (lists[0] as unknown[]) : (passageQuestions(value) ?? [value]);
}

/** RACE's own files hold one passage, with parallel lists for its questions. */
function passageQuestions({ article, questions, options, answers }: Fields): Fields[] | undefined {
  if (!article || !Array.isArray(questions) || !Array.isArray(options) || !Array.isArray(answers)) return undefined;
  const isAligned = options.length === questions.length && answers.length === questions.length;
  return isAligned
    ? questions.map((question, index) => ({ article, question, options: options[index], answer: answers[index] }))
    : undefined;
}

function parse(text: string, row: number): Row {
  try {
    return { row, value: JSON.parse(text) };
  } catch (error) {
    return { row, problem: `not valid JSON (${(error as Error).message.replace(/\s+/g, " ")})` };
  }
}
