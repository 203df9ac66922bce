// Tasks whose answers a program checks: by an expected answer, a pattern or a JSON Schema.
import type { Ajv, AnySchema } from "ajv";
import { FaithSteerError } from "../base/errors.js";
import { printable, quoted } from "../base/printable.js";
import { type Fields, field, isBlank, isFields, readText, unpack } from "./cells.js";
import type { SkippedRow } from "./item.js";
import { findName } from "./named-columns.js";
import { MalformedRow } from "./question.js";
import { noUsableRows } from "./read-rows.js";
import type { ReaderOptions } from "./reader-options.js";
import { readAsk } from "./text/conversation.js";
import { EntryReader, openTextFile } from "./text/read-entries.js";
import { type Ask, askKey } from "./text/text-data.js";

export interface Check {
  ask: Ask;
  kind?: string;
  row: number;
  passes(reply: string): boolean;
}

export interface Checks {
  file: string;
  sha256: string;
  checks: Check[];
  malformed: SkippedRow[];
  duplicates: SkippedRow[];
  warnings: string[];
}

type Test = Check["passes"];

// Chinese, Japanese and Thai put no spaces between words, so their letters never count as part of a longer word.
const IN_WORD = "(?![\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}])[\\p{L}\\p{N}\\p{M}]";

export async function readChecks(file: string, options: ReaderOptions = {}): Promise<Checks> {
  const [{ sha256, rows }, schemaTest] = await Promise.all([openTextFile(file, options), schemaCompiler()]);
  const reader = new EntryReader<Check>(file, options, (fields, { columns }, row) => {
    const ask = readAsk(fields, columns);
    const [way, expected] = expectationOf(fields, options);
    const kind = field(fields, "kind");
    try {
      const passes = way === "schema" ? schemaTest(expected) : TESTS[way](readText(way, expected));
      const value = { ask, ...(!isBlank(kind) && { kind: readText("kind", kind).trim() }), row, passes };
      return { value, asks: [ask], key: [askKey(ask), way, way === "schema" ? unpack(expected) : `${expected}`] };
    } catch (error) {
      if (error instanceof MalformedRow) throw error;
      throw new FaithSteerError(`${file}, row ${row}: ${way}: ${printable((error as Error).message)}`);
    }
  });
  const checks = reader.read(rows);
  if (checks.length === 0) throw noUsableRows(file, reader.malformed);
  const warnings = reader.finish();
  return { file, sha256, checks, malformed: reader.malformed, duplicates: reader.duplicates, warnings };
}

function expectationOf(fields: Fields, { columns }: ReaderOptions): ["answer" | "pattern" | "schema", unknown] {
  const named = columns?.answer && findName(Object.keys(fields), columns.answer);
  const given = (["answer", "pattern", "schema"] as const)
    .map((way): [typeof way, unknown] => [way, way === "answer" && named ? fields[named] : field(fields, way)])
    .filter(([, cell]) => !isBlank(cell) && !Number.isNaN(cell));
  if (given.length === 1) return given[0];
  const got = given.map(([way]) => way).join(" and ") || "none";
  throw new MalformedRow(`must have exactly one of answer, pattern and schema, got ${got}`);
}

const TESTS = {
  pattern(source: string): Test {
    const pattern = new RegExp(source, "u");
    return (reply) => pattern.test(reply.trim());
  },

  /** The answer must occur as whole words. A number must be the whole number: 5 is not in "2.5", "5,000" or "-5". */
  answer(given: string): Test {
    const answer = given.trim().normalize();
    const text = answer.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
    const before = new RegExp(`^${IN_WORD}`, "u").test(answer) ? `(?<!${IN_WORD})` : "";
    const after = new RegExp(`${IN_WORD}$`, "u").test(answer) ? `(?!${IN_WORD})` : "";
    const numberBefore = /^\d/.test(answer) ? "(?<!\\d\\.|(?<![\\p{L}\\d)])[-−])(?<!\\d,(?=\\d{3}(?!\\d)))" : "";
    const numberAfter = /\d$/.test(answer) ? "(?!\\.0*[1-9]|,\\d{3}(?!\\d))" : "";
    const pattern = new RegExp(before + numberBefore + text + numberAfter + after, "iu");
    return (reply) => pattern.test(reply.normalize());
  },
};

async function schemaCompiler(): Promise<(cell: unknown) => Test> {
  // These are slow to load, and most commands check no schema.
  const [{ Ajv }, { Ajv2019 }, { Ajv2020 }, formats] = await Promise.all([
    import("ajv"),
    import("ajv/dist/2019.js"),
    import("ajv/dist/2020.js"),
    import("ajv-formats"),
  ]);
  const compilers = new Map<typeof Ajv2020 | typeof Ajv2019 | typeof Ajv, Ajv>();
  return (cell) => {
    const schema = unpack(cell);
    if (!isFields(schema) || schema.$async) throw new Error(`must be a JSON Schema object, got ${quoted(cell)}`);
    const draft = `${schema.$schema}`;
    const Compiler = draft.includes("draft-07") ? Ajv : draft.includes("2019-09") ? Ajv2019 : Ajv2020;
    // An unknown keyword stays an error, because a misspelt one would let every reply pass.
    const settings = { strictTypes: false, strictTuples: false, addUsedSchema: false };
    if (!compilers.has(Compiler)) compilers.set(Compiler, formats.default.default(new Compiler(settings)));
    const validate = (compilers.get(Compiler) as Ajv).compile(schema as AnySchema);
    return (reply) => {
      const json = /^```[a-z]*\s([\s\S]*)```$/i.exec(reply.trim())?.[1] ?? reply;
      try {
        return validate(JSON.parse(json)) === true;
      } catch {
        return false;
      }
    };
  };
}
