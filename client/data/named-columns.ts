// The columns that the user named with --columns.
import { FaithSteerError } from "../base/errors.js";
import { quoted } from "../base/printable.js";
import type { ColumnMapping, ColumnRole, ReaderOptions } from "./reader-options.js";

/** Names match in any letter case, with any punctuation, and in British spelling. */
export function foldName(name: string): string {
  return name
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "")
    .replace("behaviour", "behavior");
}

export function findName(names: string[], wanted: string): string | undefined {
  return names.find((name) => foldName(name) === foldName(wanted));
}

/** One name may join several columns with "+". */
export function partsOf(names: string[], given: string): string[] {
  return findName(names, given) ? [given] : given.split("+");
}

export function listColumns(problem: string, names: string[]): { problem: string } {
  return { problem: `${problem}; the columns are: ${names.map(quoted).join(", ")}` };
}

/** The mapping for a row with these columns, or the problem if the row lacks a column that it must have. */
export function mappingFor(names: string[], options: ReaderOptions): ColumnMapping | { problem: string } {
  const mapping: ColumnMapping = {};
  for (const [role, given] of Object.entries(options.columns ?? {}) as [ColumnRole, string][]) {
    const absent = partsOf(names, given).find((name) => !findName(names, name));
    if (absent === undefined) mapping[role] = given;
    else if (!options.foundRoles) return listColumns(`--columns names ${quoted(absent)}, which is not there`, names);
  }
  for (const role of Object.keys(mapping)) options.foundRoles?.add(role as ColumnRole);
  return mapping;
}

/**
 * Reads several files with one set of options. A named column then applies to the files that have it, and it is an
 * error only if no file has it.
 */
export async function readTogether<T>(options: ReaderOptions, read: (shared: ReaderOptions) => Promise<T>): Promise<T> {
  const foundRoles = new Set<ColumnRole>();
  const result = await read({ ...options, foundRoles });
  const missing = Object.entries(options.columns ?? {}).find(([role]) => !foundRoles.has(role as ColumnRole));
  if (!missing) return result;
  throw new FaithSteerError(`--columns: none of the files has a column named ${quoted(missing[1])}`);
}

/** The rows of a JSON file need not all have the same fields, but most do, so each set of fields is examined once. */
export function oncePerColumnSet<T>(examine: (names: string[]) => T): (fields: object) => T {
  const known = new Map<string, T>();
  return (fields) => {
    const names = Object.keys(fields);
    const key = JSON.stringify(names);
    if (!known.has(key)) known.set(key, examine(names));
    return known.get(key) as T;
  };
}
