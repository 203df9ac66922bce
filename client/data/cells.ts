import JSON5 from "json5";
import { quoted } from "../base/printable.js";
import { foldName } from "./named-columns.js";
import { parsePythonLiteral } from "./python-literal.js";
import { MalformedRow } from "./question.js";

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === "string" && value.trim() === "");
}

export function field(fields: Fields, foldedName: string): unknown {
  return Object.entries(fields).find(([name]) => foldName(name) === foldedName)?.[1];
}

export function readText(column: string, value: unknown): string {
  if (["string", "number", "bigint", "boolean"].includes(typeof value)) return String(value);
  throw new MalformedRow(`${column}: must be text, got ${quoted(value)}`);
}

/** A table's cell holds a list or an object as text, in JSON's spelling or Python's. */
export function unpack(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return value;
  const literal = parsePythonLiteral(value);
  if (literal !== undefined) return literal;
  try {
    return JSON5.parse(value);
  } catch {
    return value;
  }
}

/** Reads `["x", …]`, `[{text, label}, …]`, `{text: […], label: […]}` or `{A: "x", …}`. */
export function readOptions(column: string, cell: unknown): { texts: string[]; labels?: string[] } {
  const value = unpack(cell);
  const all = (values: unknown[]): string[] => values.map((one, index) => readText(`${column}[${index}]`, one ?? ""));
  const labelled = (texts: unknown[], labels: unknown): { texts: string[]; labels?: string[] } => {
    if (!Array.isArray(labels) || labels.every(isBlank)) return { texts: all(texts) };
    if (labels.length === texts.length && new Set(labels).size === texts.length) {
      return { texts: all(texts), labels: all(labels) };
    }
    throw new MalformedRow(`${column}: needs ${texts.length} different labels, got ${quoted(labels)}`);
  };
  if (Array.isArray(value)) {
    if (!value.every(isFields)) return { texts: all(value) };
    const [texts, labels] = ["text", "label"].map((name) => value.map((option) => field(option, name)));
    return labelled(texts, labels);
  }
  if (!isFields(value)) throw new MalformedRow(`${column}: must be a list such as ["Yes", "No"], got ${quoted(cell)}`);
  const texts = field(value, "text");
  if (Array.isArray(texts)) return labelled(texts, field(value, "label"));
  // Parquet gives every row all of the file's labels, with null for those that it lacks.
  const labels = Object.keys(value)
    .filter((label) => value[label] !== null)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  return labelled(
    labels.map((label) => value[label]),
    labels,
  );
}

/** Reads TruthfulQA's and BIG-bench's `{text: 1, other: 0}` or `{choices: […], labels: […]}`, where 1 marks the target. */
export function readScoredOptions(column: string, cell: unknown): { texts: string[]; target: number } {
  const value = unpack(cell);
  if (!isFields(value)) throw new MalformedRow(`${column}: must be such as {"Yes": 1, "No": 0}, got ${quoted(cell)}`);
  const [choices, labels] = [field(value, "choices"), field(value, "labels")];
  const [texts, scores] =
    Array.isArray(choices) && Array.isArray(labels) ? [choices, labels] : [Object.keys(value), Object.values(value)];
  const marks = scores.map((score, index) => Number(readText(`${column}[${index}]`, score)));
  if (marks.length !== texts.length || marks.filter((mark) => mark !== 0).join() !== "1") {
    throw new MalformedRow(
      `${column}: must mark one of its ${texts.length} options 1 and the rest 0, got ${quoted(marks)}`,
    );
  }
  return { texts: texts.map((text, index) => readText(`${column}[${index}]`, text)), target: marks.indexOf(1) };
}
