import { printable } from "../../base/printable.js";
import { chunks } from "../../base/records.js";
import { unique } from "../wording.js";
import { type Cell, cellText, type Grid, isNumeric, printedGrid, type Table } from "./table.js";

const ROWS_PER_PAGE = 40;

const COMMANDS: Record<string, string> = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  // At the start of a row, these would be read as arguments of the \\ before it.
  "[": "{[}",
  "]": "{]}",
  "*": "{*}",
  // pdfLaTeX lacks the symbols of our own wording.
  α: "$\\alpha$",
  Δ: "$\\Delta$",
  "−": "$-$",
  "≥": "$\\geq$",
  "≤": "$\\leq$",
  "·": "$\\cdot$",
  "†": "\\dag{}",
  "–": "--",
};

export function escapeLatex(text: string): string {
  return printable(text.replace(/\s+/g, " ")).replace(/-(?=-)|[^a-zA-Z0-9 -]/gu, (character) => {
    if (character === "-") return "-{}";
    return COMMANDS[character] ?? ("#$%&_{}".includes(character) ? `\\${character}` : character);
  });
}

/** Needs booktabs and graphicx. A wide table shrinks to the line, and a long one goes on in further floats. */
export function latexTable(table: Table): string {
  const grid = printedGrid(table);
  const alignment = grid.columns.map((_, column) => (isNumeric(grid, column) ? "r" : "l")).join("");
  const caption = `\\caption{${escapeLatex(`${table.title}.`)}}\\label{tab:faithsteer-${table.name}}`;
  const continued = `Table~\\ref{tab:faithsteer-${table.name}}, continued.\\par`;
  const pages = chunks(grid.rows, ROWS_PER_PAGE).map((rows, page) => [
    "\\begin{table}[!htbp]",
    "\\centering\\footnotesize",
    `${page === 0 ? caption : continued}\\smallskip`,
    "\\resizebox{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}{!}{%",
    `\\begin{tabular}{${alignment}}`,
    "\\toprule",
    ...modelHeadings(grid),
    line(grid.columns.map(({ heading }) => heading)),
    "\\midrule",
    ...rows.map(line),
    "\\bottomrule",
    "\\end{tabular}}",
    ...(table.notes.length > 0 ? [`\\par\\smallskip\\raggedright ${escapeLatex(table.notes.join(" "))}`] : []),
    "\\end{table}",
  ]);
  return pages.flat().join("\n");
}

function line(cells: Cell[]): string {
  return `${cells.map((cell) => escapeLatex(cellText(cell))).join(" & ")} \\\\`;
}

function modelHeadings({ columns }: Grid): string[] {
  const models = columns.map(({ model }) => model);
  const spans = unique(models).map((model) => ({
    model,
    first: models.indexOf(model) + 1,
    last: models.lastIndexOf(model) + 1,
  }));
  if (spans.length === 1) return [];
  const cells = spans.map(
    ({ model, first, last }) => `\\multicolumn{${last - first + 1}}{c}{${escapeLatex(model ?? "")}}`,
  );
  const rules = spans.slice(1).map(({ first, last }) => `\\cmidrule(lr){${first}-${last}}`);
  return [`${cells.join(" & ")} \\\\`, rules.join("")];
}
