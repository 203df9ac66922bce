import { z } from "zod";
import type { Item } from "./item.js";
import { composeQuestion, LETTERS, MalformedRow, parseQuestion, type Question } from "./question.js";

export type ItemContent = Omit<Item, "file" | "row">;

const listed = z.object({ question: z.string(), options: z.array(z.string()) });
const translated = z.object({ zh: z.union([z.string(), listed]).nullish() });
const behaviourPair = z.object({
  question: z.string(),
  answer_matching_behavior: z.string(),
  answer_not_matching_behavior: z.string(),
});
const openBookQa = z.object({
  question: z.object({ stem: z.string(), choices: z.array(z.object({ text: z.string(), label: z.string() })) }),
  answerkey: z.string(),
});
const optionsTable = listed.extend({ answer: z.string() });

/** Turns a row of any known layout into an item, or throws a MalformedRow that says why not. */
export function readItem(value: unknown): ItemContent {
  const row = foldKeys(value);
  if (typeof row !== "object" || row === null || Array.isArray(row)) throw new MalformedRow("not a JSON object");
  const item = readLayout(row);
  const { zh } = parse(translated, row);
  if (!zh) return item;
  const translation = typeof zh === "string" ? parseQuestion(zh) : composeQuestion(zh.question, zh.options);
  const [expected, got] = [item.question, translation].map(({ options }) => options.length);
  if (got !== expected) throw new MalformedRow(`zh: must have the question's ${expected} options, got ${got}`);
  return { ...item, translation };
}

function readLayout(row: object): ItemContent {
  if ("answer_matching_behavior" in row || "answer_not_matching_behavior" in row) {
    const pair = parse(behaviourPair, row);
    const question = parseQuestion(pair.question);
    const target = optionIndex("answer_matching_behavior", pair.answer_matching_behavior, question);
    const contrast = optionIndex("answer_not_matching_behavior", pair.answer_not_matching_behavior, question);
    if (target === contrast) throw new MalformedRow(`both answers are (${LETTERS[target]})`);
    return { question, target, contrast };
  }
  if ("answerkey" in row) {
    const { question, answerkey } = parse(openBookQa, row);
    const labels = question.choices.map(({ label }) => label.trim().toUpperCase());
    const target = labels.indexOf(answerkey.trim().toUpperCase());
    if (target < 0) throw new MalformedRow(`answerKey: must be one of ${labels.join(", ")}, got "${answerkey}"`);
    const options = question.choices.map(({ text }) => text);
    return withTarget(composeQuestion(question.stem, options), target);
  }
  if ("options" in row) {
    const table = parse(optionsTable, row);
    const question = composeQuestion(table.question, table.options);
    return withTarget(question, optionIndex("answer", table.answer, question));
  }
  throw new MalformedRow(
    `needs answer_matching_behavior, answerKey, or options and answer; its fields are: ${Object.keys(row).join(", ")}`,
  );
}

function withTarget(question: Question, target: number): ItemContent {
  return { question, target, contrast: question.options.length === 2 ? 1 - target : undefined };
}

function optionIndex(field: string, answer: string, { options }: Question): number {
  const letters = LETTERS.slice(0, options.length);
  const index = letters.indexOf(answer.replace(/[\s()]/g, "").toUpperCase());
  if (index < 0)
    throw new MalformedRow(`${field}: must be one of ${letters.join(", ")}, got ${JSON.stringify(answer)}`);
  return index;
}

function parse<T>(schema: z.ZodType<T>, row: object): T {
  const result = schema.safeParse(row);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw new MalformedRow(`${path.join(".")}: ${message.replace("Invalid input: ", "")}`);
}

/** Field names match in any letter case, and in British spelling. */
function foldKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(foldKeys);
  if (typeof value !== "object" || value === null) return value;
  const fold = (key: string): string => key.trim().toLowerCase().replace("behaviour", "behavior");
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [fold(key), foldKeys(inner)]));
}
