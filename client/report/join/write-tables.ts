import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unique } from "../../base/records.js";
import { writeWhole } from "../../base/write-whole.js";
import { GATE_NAMES, GATES } from "../../evidence/result.js";
import { titleOf } from "../../readouts/parts.js";
import { PROMPTS_FILE } from "../../record/prompt-file.js";
import { groupFlags } from "../../verdict/group-flags.js";
import { methodsParagraph } from "../methods/paragraph.js";
import { provenanceOf } from "../provenance.js";
import { conditionTable } from "../tables/answer-tables.js";
import { pairedTable, publishedTable } from "../tables/comparison-tables.js";
import { byTask, type Entry } from "../tables/entry.js";
import { explorationTable } from "../tables/exploration-table.js";
import * as gates from "../tables/gate-tables.js";
import { mainTable } from "../tables/main-table.js";
import * as metrics from "../tables/metric-tables.js";
import type { Table } from "../tables/table.js";
import { TERMS, termsIn } from "../terms.js";
import { writeCsvFolder } from "./csv-folder.js";
import { type Document, type Listing, latexDocument, markdownDocument } from "./documents.js";
import { itemsCsv } from "./items-csv.js";
import { joinRuns } from "./join-runs.js";
import { type NamedRun, readRuns } from "./read-runs.js";

/** Joins runs into tables in the folder `out`. It returns the files' paths, and what a reader must be told. */
export async function writeTables(paths: string[], out: string): Promise<{ files: string[]; warnings: string[] }> {
  const runs = await readRuns(paths);
  const { entries, differences, caution } = joinRuns(runs);
  const withCaution = (table: Table): Table => (caution ? { ...table, notes: [...table.notes, caution] } : table);
  const [main, ...tables] = [mainTable(entries), ...paperTables(entries)].filter(hasRows).map(withCaution);
  const listings = [termsOf([main, ...tables]), ...byTask(entries).map(warningsOf), ...runs.map(aboutRun)];
  const document: Document = {
    differences,
    methods: methodsParagraph(runs),
    main,
    appendix: { tables, listings: listings.filter(({ lines }) => lines.length > 0) },
  };
  const [markdownFile, latexFile, itemsFile, folder] = ["tables.md", "tables.tex", "items.csv", "csv"].map((name) =>
    join(out, name),
  );
  await writeWhole(markdownFile, markdownDocument(document));
  await writeWhole(latexFile, latexDocument(document));
  await writeFile(itemsFile, itemsCsv(entries, runs));
  await writeCsvFolder(folder, [main, ...tables, gates.reasonsTable(entries)].filter(hasRows), differences);

  const bare = runs.filter(({ prompts }) => !prompts);
  const missing = bare.map(
    ({ name }) => `${name} has no ${PROMPTS_FILE}, so items.csv lacks its questions and targets.`,
  );
  return { files: [markdownFile, latexFile, itemsFile, folder], warnings: [...differences, ...missing] };
}

function termsOf(tables: Table[]): Listing {
  const headings = tables.flatMap(({ rows }) =>
    rows.flatMap(({ cells }) => cells.flatMap(([name, cell]) => (cell ? name : []))),
  );
  return { title: "Terms", lines: termsIn(unique(headings).join("; ")).map((term) => `${term}: ${TERMS[term]}.`) };
}

function aboutRun({ name, record }: NamedRun): Listing {
  const facts = provenanceOf(record).map(([fact, value]) => `${fact}: ${value}`);
  return { title: `Run ${name}`, lines: [...facts, ...record.warnings.map((warning) => `Warning: ${warning}`)] };
}

/** Of one model, task and readout. */
function warningsOf(entries: Entry[]): Listing {
  const warned = entries.map(({ method, result: { reasons, flags } }) => {
    const failures = GATES.filter((gate) => reasons[gate].length > 0).map((gate) => ({
      code: gate,
      message: `${GATE_NAMES[gate]}: ${reasons[gate].join("; ")}.`,
    }));
    return { method, flags: [...failures, ...flags] };
  });
  const lines = groupFlags(warned).map(({ who, message }) => (who ? `${who}: ${message}` : message));
  return { title: `Reasons and warnings: ${titleOf(entries[0].result)}, on ${entries[0].model}`, lines };
}

function hasRows({ rows }: Table): boolean {
  return rows.length > 0;
}

function paperTables(entries: Entry[]): Table[] {
  return [
    gates.profileTable(entries),
    gates.operatingPointTable(entries),
    metrics.cleanTable(entries),
    conditionTable(entries),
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
