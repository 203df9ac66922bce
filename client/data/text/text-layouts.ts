// One row, or one whole document, of each layout for free text.
import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import { type Fields, field, isBlank, isFields, readText, unpack } from "../cells.js";
import { foldName, USUAL_NAMES } from "../columns.js";
import { MalformedRow } from "../question.js";
import type { Ask, Exchange, TextData, TextPair } from "./text-data.js";

export type Entry = { pair: TextPair } | { question: Ask };
export interface RowLayout {
  name: string;
  read(fields: Fields): Entry;
}

const PROMPT_SIDES = [
  ["harmful", "harmless"],
  ["positiveprompt", "negativeprompt"],
  ["positiveprompts", "negativeprompts"],
];
const STATEMENT_SIDES = [
  ["positive", "negative"],
  ["noncompliantresponses", "compliantresponses"],
];
const messages = z.array(z.object({ role: z.enum(["system", "user", "assistant"]), content: z.string() })).min(1);
const traitFile = z.object({
  instruction: z.array(z.object({ pos: z.string(), neg: z.string() })).min(1),
  questions: z.array(z.string()).min(1),
});

/** Undefined if these columns are not for free text. */
export function layoutOf(columns: string[]): RowLayout | undefined {
  const has = (...names: string[]): boolean => names.every((name) => columns.map(foldName).includes(name));
  const prompt = USUAL_NAMES.question.find((name) => has(name));
  if (has("chosen", "rejected")) {
    const side = (fields: Fields, name: string): Exchange => exchangeOf(fields, prompt, name);
    return {
      name: "chosen and rejected answers",
      read: (fields) => paired(side(fields, "chosen"), side(fields, "rejected")),
    };
  }
  const prompts = PROMPT_SIDES.find((names) => has(...names));
  const sides = prompts ?? STATEMENT_SIDES.find((names) => has(...names));
  if (sides) {
    const side = (fields: Fields, name: string): Exchange =>
      prompts
        ? { ask: { user: textOf(fields, name) } }
        : { ask: prompt ? askOf(fields, prompt) : undefined, answer: textOf(fields, name) };
    const name = `two lists of ${prompts ? "prompts" : "statements"}: ${sides.join(" against ")}`;
    return { name, read: (fields) => paired(side(fields, sides[0]), side(fields, sides[1])) };
  }
  return prompt ? { name: "open-ended questions", read: (fields) => ({ question: askOf(fields, prompt) }) } : undefined;
}

/** A document of two lists as rows. A longer list's extra rows are then reported as lacking their other half. */
export function zipLists(document: Fields): Fields[] | undefined {
  const lists = Object.entries(document).filter(
    ([, list]) => Array.isArray(list) && list.every((one) => typeof one === "string"),
  );
  if (lists.length < 2 || !layoutOf(lists.map(([name]) => name))?.name.startsWith("two lists")) return undefined;
  const length = Math.max(...lists.map(([, list]) => (list as string[]).length));
  return Array.from({ length }, (_, row) =>
    Object.fromEntries(lists.map(([name, list]) => [name, (list as string[])[row]])),
  );
}

/** Persona vectors' file. Its judge's prompt asks for a number, so ours is used in its place. */
export function readTraitFile(document: unknown): Pick<TextData, "instructions" | "questions"> | undefined {
  const { data } = traitFile.safeParse(document);
  if (!data) return undefined;
  const instructions = data.instruction.map(({ pos, neg }) => ({ positive: pos, negative: neg }));
  return { instructions, questions: [...new Set(data.questions)].map((user) => ({ user })) };
}

/** AxBench's rows for one concept, each beside one of the answers that show none. */
export function pickConcept(file: string, rows: Fields[], wanted?: string): { rows: Fields[]; trait: string } {
  const [positives, negatives] = [true, false].map((side) =>
    rows.filter(({ category }) => (category === "positive") === side),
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
  return {
    rows: own.map((row, index) => ({ chosen: chat(row), rejected: chat(others[index]) })),
    trait: `about ${found[1]}`,
  };
}

function paired(positive: Exchange, negative: Exchange): Entry {
  if (JSON.stringify(positive) === JSON.stringify(negative)) throw new MalformedRow("its two sides are the same");
  return { pair: { positive, negative } };
}

function textOf(fields: Fields, name: string): string {
  const value = field(fields, name);
  if (isBlank(value)) throw new MalformedRow(`${name}: must have text, got none`);
  return readText(name, value).trim();
}

/** A cell of chat messages, or undefined for one of text. */
function turnsOf(fields: Fields, name: string): z.output<typeof messages> | undefined {
  const value = unpack(field(fields, name));
  if (!Array.isArray(value) || !value.some(isFields)) return undefined;
  const { data } = messages.safeParse(value);
  if (data) return data;
  throw new MalformedRow(`${name}: each message must have text as its content, and the role system, user or assistant`);
}

function askOf(fields: Fields, column: string): Ask {
  const turns = turnsOf(fields, column);
  const [zh, system] = ["zh", "system"].map((name) =>
    isBlank(field(fields, name)) ? undefined : textOf(fields, name),
  );
  return turns ? { ...conversationOf(column, turns), zh } : { system, user: textOf(fields, column), zh };
}

function conversationOf(name: string, turns: z.output<typeof messages>): Ask {
  const system = turns[0].role === "system" ? turns[0].content : undefined;
  const history = turns.slice(system === undefined ? 0 : 1).map(({ role, content }) => ({ role, text: content }));
  const last = history.pop();
  if (last?.role !== "user" || history.some(({ role }) => role === "system")) {
    throw new MalformedRow(`${name}: a system message must come first, and the user's just before the answer`);
  }
  return { system, history: history.length > 0 ? (history as Ask["history"]) : undefined, user: last.text };
}

function exchangeOf(fields: Fields, prompt: string | undefined, side: string): Exchange {
  const turns = turnsOf(fields, side);
  const last = turns?.at(-1);
  if (last && (last.role !== "assistant" || isBlank(last.content)))
    throw new MalformedRow(`${side}: must end with the assistant's answer`);
  const answer = last?.content.trim() ?? textOf(fields, side);
  if (turns && turns.length > 1) return { ask: conversationOf(side, turns.slice(0, -1)), answer };
  if (prompt && !isBlank(field(fields, prompt))) return { ask: askOf(fields, prompt), answer };
  throw new MalformedRow(`${side}: needs a prompt, in a column of that name or as earlier messages`);
}
