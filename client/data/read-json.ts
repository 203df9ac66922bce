import JSON5 from "json5";
import { FaithSteerError } from "../base/errors.js";
import { printable } from "../base/printable.js";
import { type Fields, isFields } from "./cells.js";
import { linesOf } from "./lines.js";
import type { Row, Rows } from "./read-rows.js";
import { splitNamed } from "./splits.js";
import { isMessage } from "./text/messages.js";

/** Reads a JSON array, an object, or JSON Lines. Comments, trailing commas and Python's NaN are allowed. */
export function readJson(file: string, text: string, isNamedLines: boolean): Rows {
  if (!/\S/.test(text)) return { format: "JSON Lines", rows: [] };
  const whole = parseJson(text);
  if ("value" in whole) {
    const rows = recordsBySplit(whole.value).map((record, index) => ({ row: index + 1, ...record }));
    return { format: isNamedLines ? "JSON Lines" : "JSON", rows, document: whole.value };
  }
  const lines = linesOf(text);
  const first = lines.find(({ line }) => !line.startsWith("//"));
  if (isNamedLines || first === undefined || "value" in parseJson(`[${first.line}\n]`)) {
    return { format: "JSON Lines", rows: lines.flatMap(({ line, row }) => readLine(line, row)) };
  }
  throw new FaithSteerError(`${file}, line ${whole.line}: ${whole.problem}`);
}

/** The line is parsed inside brackets, so that it may be a comment or end in a comma. */
function readLine(line: string, row: number): Row[] {
  const parsed = parseJson(`[${line}\n]`);
  return "value" in parsed
    ? (parsed.value as unknown[]).map((value) => ({ row, value }))
    : [{ row, problem: parsed.problem }];
}

function recordsBySplit(document: unknown): { value: unknown; split?: string }[] {
  const splits = Object.entries(isFields(document) ? document : {}).filter(
    ([name, inner]) => splitNamed(name) && (Array.isArray(inner) || isFields(inner)),
  );
  if (splits.length === 0) return records(document).map((value) => ({ value }));
  return splits.flatMap(([name, inner]) => records(inner).map((value) => ({ value, split: splitNamed(name) })));
}

function records(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  if (!isFields(value)) return [value];
  // Exports often wrap their rows, as in {"version": 1, "data": […]}.
  const lists = Object.values(value).filter((inner) => Array.isArray(inner) && inner.some(isFields));
  const isOneRow = Object.keys(value).some((name) => /^(options|choices|turns)$/i.test(name));
  const isWrapper = lists.length === 1 && !isOneRow && !(lists[0] as unknown[]).some(isMessage);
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
