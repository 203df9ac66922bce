import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { extname, parse } from "node:path";
import { FaithSteerError } from "../../base/errors.js";
import { printable, quoted } from "../../base/printable.js";
import { type Fields, isFields } from "../cells.js";
import { MalformedRow } from "../question.js";
import { parseJson } from "../read-json.js";
import { type Row, readRows } from "../read-rows.js";
import type { TextData } from "./text-data.js";
import { layoutOf, pickConcept, readTraitFile, zipLists } from "./text-layouts.js";

/** Reads pairs of texts, a trait's file or open-ended questions. `concept` picks one of AxBench's. */
export async function readTextData(file: string, concept?: string): Promise<TextData> {
  const data = await examineText(file, concept);
  if (!data)
    throw new FaithSteerError(
      `${file}: must have chosen and rejected answers, two lists, a trait's instructions or questions`,
    );
  if (data.pairs.length + data.questions.length > 0) return data;
  const [first] = data.malformed;
  throw new FaithSteerError(
    `${file}: no usable rows: all ${data.malformed.length} are malformed. Row ${first.row}: ${first.reason}`,
  );
}

/** Whether a file has what a vector can be made from, or else only questions. Undefined if it is not for free text. */
export async function textKindOf(file: string): Promise<"pairs" | "questions" | undefined> {
  const rows = await rowsOf(file).catch(() => undefined);
  if (rows?.trait || isAxBench(rows?.records[0])) return "pairs";
  const layout = rows && firstLayout(rows.records)?.name;
  return layout === undefined ? layout : layout === "open-ended questions" ? "questions" : "pairs";
}

async function rowsOf(
  file: string,
): Promise<{ bytes: Buffer; rows: Row[]; records: Fields[]; trait?: ReturnType<typeof readTraitFile> }> {
  const bytes = await readFile(file).catch((error: Error) => {
    throw new FaithSteerError(`${file}: cannot be read (${error.message})`);
  });
  const parsed = extname(file).toLowerCase() === ".json" ? parseJson(new TextDecoder().decode(bytes)) : undefined;
  const document = parsed && "value" in parsed && isFields(parsed.value) ? parsed.value : {};
  const found =
    zipLists(document)?.map((value, index) => ({ row: index + 1, value })) ??
    (await readRows({ file, path: file, bytes }, {}, (cells) => layoutOf(cells) !== undefined)).rows;
  const rows = found.map((row) =>
    "value" in row && typeof row.value === "string" ? { ...row, value: { question: row.value } } : row,
  );
  const records = rows.flatMap((row) => ("value" in row && isFields(row.value) ? [row.value] : []));
  return { bytes, rows, records, trait: readTraitFile(document) };
}

function isAxBench(record: Fields = {}): boolean {
  return ["input", "output", "output_concept", "concept_id", "category"].every((name) => name in record);
}

function firstLayout(records: Fields[]): ReturnType<typeof layoutOf> {
  return records
    .slice(0, 20)
    .map((record) => layoutOf(Object.keys(record)))
    .find(Boolean);
}

async function examineText(file: string, concept?: string): Promise<TextData | undefined> {
  const { bytes, rows, records, trait } = await rowsOf(file);
  const empty = {
    file,
    sha256: hash("sha256", bytes),
    pairs: [],
    questions: [],
    instructions: [],
    malformed: [],
    duplicates: [],
  };
  if (trait)
    return {
      ...empty,
      ...trait,
      layout: "a trait's opposite instructions, and questions",
      trait: parse(file).name.replaceAll("_", " "),
    };
  const picked = isAxBench(records[0]) ? pickConcept(file, records, concept) : undefined;
  const layout = firstLayout(picked?.rows ?? records);
  if (!layout) return undefined;

  const data: TextData = { ...empty, layout: picked ? "one of AxBench's concepts" : layout.name, trait: picked?.trait };
  const firstRows = new Map<string, number>();
  for (const entry of picked?.rows.map((value, index) => ({ row: index + 1, value })) ?? rows) {
    const { row } = entry;
    try {
      if ("problem" in entry) throw new MalformedRow(entry.problem);
      if (!isFields(entry.value)) throw new MalformedRow(`must be a JSON object, got ${quoted(entry.value)}`);
      const own = layoutOf(Object.keys(entry.value));
      const read = (own?.name === layout.name ? own : layout).read(entry.value);
      const twin = firstRows.get(JSON.stringify(read));
      if (twin) data.duplicates.push({ row, reason: `repeats row ${twin}` });
      else if ("pair" in read) data.pairs.push(read.pair);
      else data.questions.push(read.question);
      firstRows.set(JSON.stringify(read), twin ?? row);
    } catch (error) {
      if (!(error instanceof MalformedRow)) throw error;
      data.malformed.push({ row, reason: printable(error.message) });
    }
  }
  return data;
}
