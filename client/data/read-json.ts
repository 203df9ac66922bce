import JSON5 from "json5";
import { FaithSteerError } from "../base/errors.js";
import { printable } from "../base/printable.js";
import { type Fields, isFields } from "./cells.js";
import type { Row, Rows } from "./read-rows.js";

/** Reads a JSON array, an object, or JSON Lines. Comments, trailing commas and Python's NaN are allowed. */
export function readJson(file: string, text: string, isNamedLines: boolean): Rows {
  const whole = parseJson(text);
  if ("value" in whole) {
    return { format: "JSON", rows: records(whole.value).map((value, index) => ({ row: index + 1, value })) };
  }
  const lines = text.split("\n");
  const first = lines.find((line) => !/^\s*(\/\/|$)/.test(line));
  if (isNamedLines || first === undefined || "value" in parseJson(`[${first}\n]`)) {
    return { format: "JSON Lines", rows: lines.flatMap((line, index) => readLine(line, index + 1)) };
  }
  throw new FaithSteerError(`${file}, line ${whole.line}: ${whole.problem}`);
}

/** In brackets, a line may be empty, be a comment, or end in a comma. */
function readLine(line: string, row: number): Row[] {
  const parsed = parseJson(`[${line}\n]`);
  return "value" in parsed
    ? (parsed.value as unknown[]).map((value) => ({ row, value }))
    : [{ row, problem: parsed.problem }];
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

export function parseJson(text: string): { value: unknown } | { problem: string; line: number } {
  try {
    // JSON5 reads all of this too, but some fifty times as slowly.
    return { value: JSON.parse(text) };
  } catch {
    try {
      return { value: JSON5.parse(text) };
    } catch (error) {
      const { message, lineNumber } = error as Error & { lineNumber: number };
      return {
        problem: `not valid JSON (${printable(message.replace(/^JSON5: | at \d+:\d+$/g, ""))})`,
        line: lineNumber,
      };
    }
  }
}
