import { FaithSteerError } from "../errors.js";

/** One record of a file, or why it could not be parsed. */
export type Row = { row: number; value: unknown } | { row: number; problem: string };

/** Reads a JSON array, or JSON Lines. */
export function readRows(file: string, bytes: Uint8Array): Row[] {
  const text = decode(file, bytes);
  if (!text.trimStart().startsWith("[")) {
    return text.split("\n").flatMap((line, index) => (line.trim() === "" ? [] : [parseLine(line, index + 1)]));
  }
  try {
    return (JSON.parse(text) as unknown[]).map((value, index) => ({ row: index + 1, value }));
  } catch (error) {
    const { message } = error as Error;
    const position = /position (\d+)/.exec(message)?.[1];
    const line = position ? `, line ${text.slice(0, Number(position)).split("\n").length}` : "";
    throw new FaithSteerError(`${file}${line}: not valid JSON (${message})`);
  }
}

function decode(file: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new FaithSteerError(`${file}: not UTF-8 text. Save it again with the UTF-8 encoding.`);
  }
}

function parseLine(line: string, row: number): Row {
  try {
    return { row, value: JSON.parse(line) };
  } catch (error) {
    return { row, problem: `not valid JSON (${(error as Error).message})` };
  }
}
