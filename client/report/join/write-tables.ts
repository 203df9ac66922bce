import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { writeWhole } from "../../base/write-whole.js";
import { PROMPTS_FILE } from "../../record/prompt-file.js";
import { hasQuiz } from "../../verdict/evidence.js";
import { methodsParagraph } from "../methods-text.js";
import { pairedTable, publishedTable } from "../tables/comparison-tables.js";
import type { Entry } from "../tables/entry.js";
import { explorationTable } from "../tables/exploration-table.js";
import * as gates from "../tables/gate-tables.js";
import { escapeLatex, latexTable } from "../tables/latex.js";
import { escapeMarkdown, markdownTable } from "../tables/markdown.js";
import * as metrics from "../tables/metric-tables.js";
import type { Table } from "../tables/table.js";
import { textTable } from "../tables/text-table.js";
import { writeCsvFolder } from "./csv-folder.js";
import { itemsCsv } from "./items-csv.js";
import { joinRuns } from "./join-runs.js";
import { readRuns } from "./read-runs.js";

/** Joins runs into tables in the folder `out`. It returns the files' paths, and what a reader must be told. */
export async function writeTables(paths: string[], out: string): Promise<{ files: string[]; warnings: string[] }> {
  const runs = await readRuns(paths);
  const { entries: all, differences, caution } = joinRuns(runs);
  const entries = all.filter(({ result }) => hasQuiz(result));
  const withCaution = (table: Table): Table => (caution ? { ...table, notes: [...table.notes, caution] } : table);
  const tables = [...paperTables(entries), textTable(all)].filter(hasRows).map(withCaution);
  // Its sentences are too long for a LaTeX table's cells.
  const allTables = [...tables, ...[gates.reasonsTable(entries)].filter(hasRows)];
  const methods = runs.map(({ record }) => methodsParagraph(record));
  const runWarnings = runs.flatMap(({ name, record }) => record.warnings.map((warning) => `${name}: ${warning}`));
  const section = (title: string, paragraphs: string[]): string[] =>
    paragraphs.length > 0 ? [`## ${title}`, ...paragraphs.map(escapeMarkdown)] : [];

  const markdown = [
    "# FaithSteer results",
    ...section("Not like for like", differences),
    ...section("Methods", [...new Set(methods)]),
    ...allTables.map(markdownTable),
    ...section("Warnings about the data and the model", runWarnings),
  ];
  const latex = [
    "% Needs \\usepackage{booktabs,graphicx}",
    "\\paragraph{Methods.}",
    ...[...new Set(methods), ...differences].map(escapeLatex),
    ...tables.map(latexTable),
  ];
  const [markdownFile, latexFile, itemsFile, folder] = ["tables.md", "tables.tex", "items.csv", "csv"].map((name) =>
    join(out, name),
  );
  await writeWhole(markdownFile, `${markdown.join("\n\n")}\n`);
  await writeWhole(latexFile, `${latex.join("\n\n")}\n`);
  await writeFile(itemsFile, itemsCsv(entries, runs));
  await writeCsvFolder(folder, allTables, differences);

  const bare = runs.filter(({ prompts }) => !prompts);
  const missing = bare.map(
    ({ name }) => `${name} has no ${PROMPTS_FILE}, so items.csv lacks its questions and targets.`,
  );
  return { files: [markdownFile, latexFile, itemsFile, folder], warnings: [...differences, ...missing] };
}

function hasRows({ rows }: Table): boolean {
  return rows.length > 0;
}

function paperTables(entries: Entry[]): Table[] {
  return [
    gates.profileTable(entries),
    gates.operatingPointTable(entries),
    metrics.cleanTable(entries),
    ...metrics.capabilityTables(entries),
    gates.cleanGatesTable(entries),
    gates.retentionTable(entries),
    ...metrics.stressTables(entries),
    metrics.fewShotTable(entries),
    metrics.diagnosticsTable(entries),
    metrics.controlsTable(entries),
    pairedTable(entries),
    gates.seedsTable(entries),
    explorationTable(entries),
    publishedTable(entries),
  ];
}
