import { printable } from "../../base/printable.js";
import { cellText, isNumeric, printedGrid, type Table } from "./table.js";

/** Text that CommonMark and GitHub's extensions show as it is, on one line. */
export function escapeMarkdown(text: string): string {
  return printable(text.replace(/\s+/g, " ").trim())
    .replace(/[\\`*_[<>|~&$#]/g, "\\$&")
    .replace(/^(\d*)([-+.)])(?= |$)|^-(?=-)/, (start, digits = "") => `${digits}\\${start.at(-1)}`);
}

export function markdownTable(table: Table): string {
  const grid = printedGrid(table);
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const lines = [
    line(grid.columns.map(({ model, heading }) => escapeMarkdown(model ? `${model}: ${heading}` : heading))),
    line(grid.columns.map((_, column) => (isNumeric(grid, column) ? "--:" : "---"))),
    ...grid.rows.map((row) =>
      line(row.map((cell) => (typeof cell === "string" ? escapeMarkdown(cell) : cellText(cell)))),
    ),
  ];
  return [`## ${escapeMarkdown(table.title)}`, lines.join("\n"), ...table.notes.map(escapeMarkdown)].join("\n\n");
}
