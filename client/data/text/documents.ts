// Layouts in which one record of the file is not one pair or question. Each is turned into rows that are.
import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import { type Fields, isFields } from "../cells.js";
import { findName } from "../named-columns.js";
import { type Row, type Rows, recordsOf } from "../read-rows.js";
import type { ReaderOptions } from "../reader-options.js";
import { isMessage } from "./messages.js";
import { CONVERSATION_IDS, findTextLayout } from "./text-columns.js";
import type { TextData } from "./text-data.js";

export interface TextRows extends Partial<Pick<TextData, "layout" | "trait" | "instructions">> {
  rows: Row[];
}

const AXBENCH_COLUMNS = ["input", "output", "output_concept", "concept_id", "category"];
const traitFile = z.object({
  instruction: z.array(z.object({ pos: z.string(), neg: z.string() })).min(1),
  questions: z.array(z.string()).min(1),
});

export function isAxBench(record: Fields = {}): boolean {
  return AXBENCH_COLUMNS.every((name) => name in record);
}

/** `name` is the file's name without its folder or extension. */
export function textRowsOf(file: string, name: string, { rows, document }: Rows, options: ReaderOptions): TextRows {
  // The judge's prompt in a persona vectors file asks for a number, so it is not used.
  const trait = traitFile.safeParse(document).data;
  if (trait) {
    return {
      rows: trait.questions.map((question, index) => ({ row: index + 1, value: { question } })),
      layout: "a trait's opposite instructions, and questions",
      trait: name.replaceAll("_", " "),
      instructions: trait.instruction.map(({ pos, neg }) => ({ positive: pos, negative: neg })),
    };
  }
  const [first] = recordsOf(rows.slice(0, 20));
  if (isAxBench(first)) return pickConcept(file, rows, options.concept);
  if (isMessage(first) && "problem" in findTextLayout(Object.keys(first), options))
    return { rows: gatherMessages(rows) };
  return { rows: (zipLists(rows, document, options) ?? rows).map(withColumnName) };
}

/** A row may be a bare question, or a bare list of messages. */
function withColumnName(row: Row): Row {
  if (!("value" in row)) return row;
  if (typeof row.value === "string") return { ...row, value: { question: row.value } };
  return Array.isArray(row.value) && row.value.some(isMessage) ? { ...row, value: { messages: row.value } } : row;
}

/** A log with one message to a row. Rows with the same conversation id make one conversation, in the file's order. */
function gatherMessages(rows: Row[]): Row[] {
  const conversations = new Map<unknown, unknown[]>();
  return rows.flatMap((row): Row[] => {
    if (!("value" in row) || !isFields(row.value)) return [row];
    const names = Object.keys(row.value);
    const id = row.value[CONVERSATION_IDS.map((name) => findName(names, name)).find(Boolean) ?? ""];
    if (conversations.get(id)?.push(row.value)) return [];
    conversations.set(id, [row.value]);
    return [{ ...row, value: { messages: conversations.get(id), conversation_id: id, split: row.value.split } }];
  });
}

/** A JSON object with one list for each column. A longer list's extra rows are later listed as malformed. */
function zipLists(rows: Row[], document: unknown, options: ReaderOptions): Row[] | undefined {
  if (!isFields(document)) return undefined;
  const wholes = new Set([document, ...Object.values(document)]);
  const zipped: Row[] = [];
  for (const row of rows) {
    if (!("value" in row) || !wholes.has(row.value) || !isFields(row.value)) return undefined;
    const entries = Object.entries(row.value);
    const lists = entries.filter(([, list]) => Array.isArray(list) && !list.some(isFields)) as [string, unknown[]][];
    const layout = findTextLayout(
      lists.map(([name]) => name),
      options,
    );
    if ("problem" in layout || layout.columns.conversation || layout.columns.question === "turns") return undefined;
    const length = Math.max(...lists.map(([, list]) => list.length));
    for (let index = 0; index < length; index++) {
      const value = { ...row.value, ...Object.fromEntries(lists.map(([name, list]) => [name, list[index]])) };
      zipped.push({ ...row, row: zipped.length + 1, value });
    }
  }
  return zipped;
}

/** AxBench's rows for one concept, each paired with one of the answers that show no concept. */
function pickConcept(file: string, rows: Row[], wanted?: string): TextRows {
  const all = rows.flatMap((row) =>
    "value" in row && isFields(row.value) ? [{ ...row.value, row: row.row } as Fields] : [],
  );
  const [positives, negatives] = [true, false].map((side) =>
    all.filter(({ category }) => (category === "positive") === side),
  );
  const concepts = new Map(positives.map(({ concept_id: id, output_concept: name }) => [`${id}`, `${name}`]));
  const found = [...concepts].find((names) => (wanted === undefined ? concepts.size === 1 : names.includes(wanted)));
  if (!found) {
    const some = [...concepts].slice(0, 3).map(([id, name]) => `${id} (${quoted(name)})`);
    throw new FaithSteerError(
      `${file}: --trait must be the id or text of one of its ${concepts.size} concepts, such as ${some.join(", ")}, got ${quoted(wanted)}`,
    );
  }
  const own = positives.filter(({ concept_id: id }) => `${id}` === found[0]);
  const others = negatives.filter(({ concept_genre: genre }) => genre === own[0].concept_genre);
  const chat = (row?: Fields): unknown =>
    row && [
      { role: "user", content: row.input },
      { role: "assistant", content: row.output },
    ];
  const pairs = own.map((one, index) => ({
    row: one.row as number,
    value: { chosen: chat(one), rejected: chat(others[index]) },
  }));
  return {
    rows: [...rows.filter((row) => "problem" in row), ...pairs],
    layout: "one of AxBench's concepts",
    trait: `about ${found[1]}`,
  };
}
