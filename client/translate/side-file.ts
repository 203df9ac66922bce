import { z } from "zod";
import { FaithSteerError } from "../base/errors.js";
import { printable, quoted } from "../base/printable.js";
import type { Item } from "../data/item.js";
import { stemOf } from "../data/question.js";
import type { Ask } from "../data/text/text-data.js";

/** The first line of a side file. Every other line is an entry. */
export const HEADER = { format: "faithsteer-translations", version: 1, language: "zh" };

const text = z.string().trim().min(1);
export const wordingSchema = z.object({ stem: text, options: z.array(text) });
const entrySchema = z
  .object({ source: wordingSchema, zh: wordingSchema, origin: text })
  .refine(({ source, zh }) => source.options.length === zh.options.length, {
    path: ["zh", "options"],
    message: "must be as many as source.options",
  });

/** A question's words, without labels or layout. */
export type Wording = z.infer<typeof wordingSchema>;
export type Entry = z.infer<typeof entrySchema>;

/** An open question has no options. An item's closing line, such as "Answer:", is translated with its last option. */
export function wordingOf(source: Item | Ask): Wording {
  if ("user" in source) return { stem: source.user.trim(), options: [] };
  const { question } = source;
  return { stem: stemOf(question), options: question.options.map(({ text, trail }) => text + trail.trimEnd()) };
}

/** The key is the same in whatever file the question is, and in whatever order it lists its options. */
export function wordingKey({ stem, options }: Wording): string {
  return JSON.stringify([stem, ...options.toSorted()]);
}

/** Returns the entries by key. If a question has two, the later one counts, so that a correction can be appended. */
export function parseSideFile(file: string, bytes: Uint8Array): Map<string, Entry> {
  const [first, ...lines] = decode(file, bytes).split("\n");
  const header = parseLine(first) as Partial<typeof HEADER> | undefined;
  if (header?.format !== HEADER.format) {
    throw new FaithSteerError(`${file}: not a translations file. Its first line must be ${JSON.stringify(HEADER)}`);
  }
  for (const field of ["version", "language"] as const) {
    if (header[field] === HEADER[field]) continue;
    throw new FaithSteerError(
      `${file}, line 1: ${field}: must be ${quoted(HEADER[field])}, got ${quoted(header[field])}`,
    );
  }
  const entries = new Map<string, Entry>();
  for (const [index, line] of lines.entries()) {
    if (line.trim() === "") continue;
    const value = parseLine(line);
    const { data: entry, error } = entrySchema.safeParse(value);
    if (!entry) {
      const [{ path, message }] = error.issues;
      const advice = index === lines.length - 1 ? ". If it was cut short, run faithsteer translate again." : "";
      const problem = value === undefined ? `not valid JSON${advice}` : `${path.join(".")}: ${message}`;
      throw new FaithSteerError(`${file}, line ${index + 2}: ${printable(problem)}`);
    }
    entries.set(wordingKey(entry.source), entry);
  }
  return entries;
}

export function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function decode(file: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new FaithSteerError(`${file}: not UTF-8 text. If it was cut short, run faithsteer translate again.`);
  }
}
