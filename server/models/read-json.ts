import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import type { z } from "zod";
import { StartupError } from "../startup-error.js";

/** Checks `value` against `schema`. The error names `source`, the field and its value. */
export function checkJson<T>(source: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  const { path, message, input } = result.error.issues[0];
  const found = input === undefined ? "missing" : JSON.stringify(input).slice(0, 100);
  throw new StartupError(`${source}: ${path.join(".") || "the content"} is ${found}. ${message}.`);
}

export function parseJson<T>(source: string, schema: z.ZodType<T>, text: string): T {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new StartupError(`${source} is not valid JSON: ${(error as Error).message}`);
  }
  return checkJson(source, schema, value);
}

export async function readJson<T>(path: string, schema: z.ZodType<T>): Promise<T> {
  return parseJson(basename(path), schema, await readFile(path, "utf8"));
}
