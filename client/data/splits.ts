// A file may hold its own splits: as the keys of a JSON object, or in a column named "split".
import { field, isFields } from "./cells.js";
import type { Row } from "./read-rows.js";

/** The splits that can be held out, in order of preference. */
const HELD_OUT = ["test", "validation", "valid", "val", "dev", "eval"];

export interface SplitRows {
  /** The rows of `train`, or all rows where the file has no splits. */
  rows: Row[];
  test?: Row[];
  warnings: string[];
}

/** The split's name in lower case, or undefined if this is not the name of a split. */
export function splitNamed(name: unknown): string | undefined {
  const folded = typeof name === "string" ? name.trim().toLowerCase().replace("training", "train") : "";
  return folded === "train" || HELD_OUT.includes(folded) ? folded : undefined;
}

export function separateSplits(all: Row[]): SplitRows {
  const named = all.map(
    (row) => row.split ?? ("value" in row && isFields(row.value) ? splitNamed(field(row.value, "split")) : undefined),
  );
  const names = new Set(named);
  const heldOut = HELD_OUT.find((name) => names.has(name));
  if (!heldOut || !names.has("train")) return { rows: all, warnings: [] };
  const rowsOf = (split: string): Row[] => all.filter((_, index) => (named[index] ?? "train") === split);
  const warnings = HELD_OUT.filter((name) => name !== heldOut && names.has(name)).map(
    (name) => `The ${rowsOf(name).length} rows of the split "${name}" are not used, since "${heldOut}" is held out.`,
  );
  return { rows: rowsOf("train"), test: rowsOf(heldOut), warnings };
}
