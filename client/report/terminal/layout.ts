import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { printable } from "../../base/printable.js";

export const PAGE_WIDTH = 100;
const GAP = "  ";

/** Anyone's text as one line that is safe to measure and to print. */
function flatten(text: string): string {
  return printable(text.trim().replace(/\s+/g, " "));
}

export function wrap(text: string, width: number = PAGE_WIDTH): string[] {
  return wrapAnsi(flatten(text), width, { hard: true }).split("\n");
}

/** A paragraph whose further lines stand under its first word. */
export function hanging(lead: string, text: string): string[] {
  const indent = stringWidth(lead);
  return wrap(text, PAGE_WIDTH - indent).map((line, index) => (index === 0 ? lead : " ".repeat(indent)) + line);
}

/** The first lines of a text, with "…" where there is more. */
export function opening(text: string, width: number, lines: number): string[] {
  const all = wrap(text, width);
  if (all.length <= lines) return all;
  return [...all.slice(0, lines - 1), `${wrap(all.slice(lines - 1).join(" "), width - 1)[0]}…`];
}

/** It keeps both ends, since names often differ only at one. */
export function shorten(name: string, width: number): string {
  const letters = [...flatten(name)];
  const keeping = (count: number): string =>
    `${letters.slice(0, Math.ceil(count / 2)).join("")}…${letters.slice(letters.length - Math.floor(count / 2)).join("")}`;
  let text = letters.join("");
  for (let count = width - 1; stringWidth(text) > width; count--) text = keeping(Math.min(count, letters.length));
  return text;
}

/** One line for each row, with the cells in columns. */
export function aligned(rows: string[][], least: number[] = []): string[] {
  const widths = rows[0].map((_, column) =>
    Math.max(least[column] ?? 0, ...rows.map((row) => stringWidth(row[column]))),
  );
  const pad = (cell: string, column: number): string => cell + " ".repeat(widths[column] - stringWidth(cell));
  return rows.map((row) => row.map(pad).join(GAP).trimEnd());
}

/** How many columns the widest of the lines takes. */
export function widthOf(lines: string[]): number {
  return Math.max(...lines.map((line) => stringWidth(line)));
}
