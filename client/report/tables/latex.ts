import { sum } from "../../base/numbers.js";
import { groupBy, unique } from "../../base/records.js";
import { linesOf } from "../lines.js";
import { span } from "../wording.js";
import { escapeLatex, latexProse } from "./latex-text.js";
import { type Cell, cellText, isNumeric, printedGrid, type Table, withoutRepeats } from "./table.js";

/** A column as it is set: each cell is its lines. */
interface Column {
  model?: string;
  alignment: "l" | "r";
  heading: string[];
  cells: string[][];
}

/** What a page holds at this size, and how many characters once it is shrunk as far as stays legible. */
const PAGE = { characters: 125, shrunk: 170, lines: 60 };
const CAPTION_LINES = 5;
const NOTE_CHARACTERS = 100;
const TEXT_CHARACTERS = 26;
const COLUMN_GAP = 2;

/** Needs booktabs and graphicx. A wide or long table goes on in further floats, so that it stays legible. */
export function latexTable(given: Table): string {
  const table = withoutRepeats(given);
  const models = unique(table.rows.map(({ model }) => model));
  const { keys, figures, groups } = layOut(table, models.length > 1);
  const title = models.length === 1 && !table.sideBySide ? `${table.title}, for ${models[0]}.` : `${table.title}.`;
  const label = `tab:faithsteer-${table.name}`;
  const notes = table.notes.join(" ");
  const noteLines = Math.min(PAGE.lines / 2, Math.ceil(notes.length / NOTE_CHARACTERS));
  const height = `\\dimexpr\\textheight-${CAPTION_LINES + noteLines}\\baselineskip\\relax`;

  // Each part repeats the keys, and keeps a model's columns together.
  const blocks = groupBy(figures, (column) => [column.model ?? `${figures.indexOf(column)}`]);
  const floats = pack(blocks, widthOf, PAGE.shrunk - widthOf(keys)).flatMap((some) => {
    const columns = [...keys, ...some.flat()];
    const heightOf = (row: number): number =>
      Math.max(...columns.map(({ cells }) => cells[row].length)) + (groups.indexOf(groups[row]) === row ? 1.5 : 0);
    const order = groupBy([...groups.keys()], (row) => [groups[row]]).flat();
    return pack(order, heightOf, PAGE.lines - noteLines).map((rows) => tabular(columns, rows, groups));
  });
  return floats
    .flatMap((body, index) => [
      "\\begin{table*}[!htbp]",
      "\\centering\\footnotesize\\setlength\\tabcolsep{4pt}",
      `${index === 0 ? `\\caption{${latexProse(title)}}\\label{${label}}` : `Table~\\ref{${label}}, continued.\\par`}\\smallskip`,
      // A journal's page may be smaller than ours.
      `\\resizebox*{!}{${atMost("\\totalheight", height)}}{\\resizebox{${atMost("\\width", "\\linewidth")}}{!}{%`,
      `${body}}}`,
      ...(notes ? [`\\par\\smallskip\\raggedright ${latexProse(notes)}`] : []),
      "\\end{table*}",
    ])
    .join("\n");
}

function atMost(length: string, bound: string): string {
  return `\\ifdim${length}>${bound}${bound}\\else${length}\\fi`;
}

/** A row's model, and its task where tasks have several rows, head a group of rows in place of a column. */
function layOut(table: Table, hasModels: boolean): { keys: Column[]; figures: Column[]; groups: string[] } {
  const grid = printedGrid(table);
  const task = table.sideBySide ? 0 : 1;
  const isByTask = groupBy(grid.rows, (row) => row.slice(0, task + 1) as string[]).length < grid.rows.length;
  const groups = grid.rows.map((row) =>
    [hasModels && task > 0 && row[0], isByTask && row[task]].filter(Boolean).join(": "),
  );
  const columnsWith = (cellLines: (cell: Cell) => string[]): Column[] =>
    grid.columns.map(({ heading, model }, place) => ({
      model,
      alignment: isNumeric(grid, place) ? "r" : "l",
      heading: linesOf(
        heading,
        Math.min(TEXT_CHARACTERS, Math.max(6, ...heading.split(" ").map(({ length }) => length))),
      ),
      cells: grid.rows.map((row) => cellLines(row[place])),
    }));
  const first = task + Number(isByTask);
  const flat = columnsWith(onOneLine);
  const columns = widthOf(flat.slice(first)) <= PAGE.characters ? flat : columnsWith(withIntervalBelow);
  const end = task + Object.keys(table.rows[0].keys).length;
  return { keys: columns.slice(first, end), figures: columns.slice(end), groups };
}

function onOneLine(cell: Cell): string[] {
  return typeof cell === "object" ? [cellText(cell)] : linesOf(cellText(cell), TEXT_CHARACTERS);
}

function withIntervalBelow(cell: Cell): string[] {
  return typeof cell === "object" && cell.interval
    ? [cell.show(cell.value), span(cell.interval, cell.show)]
    : onOneLine(cell);
}

function widthOf(columns: Column[]): number {
  const longest = ({ heading, cells }: Column): number =>
    Math.max(...[heading, ...cells].flat().map(({ length }) => length));
  const model = Math.min(TEXT_CHARACTERS, columns[0].model?.length ?? 0);
  return Math.max(model, sum(columns.map((column) => COLUMN_GAP + longest(column))));
}

/** Runs of values, each as long as fits in the room. */
function pack<T>(values: T[], sizeOf: (value: T) => number, room: number): T[][] {
  const runs: T[][] = [];
  for (const value of values) {
    const last = runs.at(-1);
    if (last && sum([...last, value].map(sizeOf)) <= room) last.push(value);
    else runs.push([value]);
  }
  return runs;
}

function stack(lines: string[], alignment: string, anchor: "t" | "b"): string {
  const escaped = lines.map(escapeLatex).join("\\\\");
  return lines.length > 1 ? `\\begin{tabular}[${anchor}]{@{}${alignment}@{}}${escaped}\\end{tabular}` : escaped;
}

function tabular(columns: Column[], rows: number[], groups: string[]): string {
  const line = (linesAt: (column: Column) => string[], anchor: "t" | "b"): string =>
    `${columns.map((column) => stack(linesAt(column), column.alignment, anchor)).join(" & ")} \\\\`;
  const headingOf = (group: string): string =>
    `\\multicolumn{${columns.length}}{l}{\\itshape ${stack(linesOf(group, PAGE.characters * 0.8), "l", "t")}} \\\\`;
  return [
    `\\begin{tabular}{${columns.map(({ alignment }) => alignment).join("")}}`,
    "\\toprule",
    ...modelHeadings(columns),
    line(({ heading }) => heading, "b"),
    ...groupBy(rows, (row) => [groups[row]]).flatMap((own) => [
      "\\midrule",
      ...(groups[own[0]] ? [headingOf(groups[own[0]])] : []),
      ...own.map((row) => line(({ cells }) => cells[row], "t")),
    ]),
    "\\bottomrule",
    "\\end{tabular}",
  ].join("\n");
}

function modelHeadings(columns: Column[]): string[] {
  const models = columns.map(({ model }) => model);
  const spans = unique(models).map((model) => ({
    model,
    first: models.indexOf(model) + 1,
    last: models.lastIndexOf(model) + 1,
  }));
  if (spans.length === 1) return [];
  const cells = spans.map(
    ({ model = "", first, last }) => `\\multicolumn{${last - first + 1}}{c}{${stack(onOneLine(model), "c", "b")}}`,
  );
  const rules = spans.slice(1).map(({ first, last }) => `\\cmidrule(lr){${first}-${last}}`);
  return [`${cells.join(" & ")} \\\\`, rules.join("")];
}
