import { hash } from "node:crypto";
import { dependsOnOrder } from "./depends-on-order.js";
import { type Question, renderQuestion } from "./question.js";

export interface Item {
  file: string;
  /** Counted from 1: the line of a text file, or the place in an array or table. */
  row: number;
  question: Question;
  /** The index of the option that shows the behaviour, or is correct. */
  target: number;
  /** The option that extraction sets against the target. Unknown for some items with more than two options. */
  contrast?: number;
  /** The same options in the same order, in Chinese. */
  translation?: Question;
  /** Names the passage that the question is about. Items that share one are not independent. */
  passage?: string;
}

export interface SkippedRow {
  row: number;
  reason: string;
}

/** A file as it was read. Every row is among the items, the malformed rows or the duplicates. */
export interface Dataset {
  file: string;
  sha256: string;
  items: Item[];
  malformed: SkippedRow[];
  duplicates: SkippedRow[];
  /** Items that lost a filler, such as "nan", from the end of their options. */
  padded?: SkippedRow[];
  /** The file's own held-out split, if it has one. `items` are then those of its `train` split. */
  test?: Dataset;
  /** What the reader left unused, such as a column that looks like part of the prompt. */
  warnings?: string[];
}

export function nameItem({ file, row }: Pick<Item, "file" | "row">): string {
  return `${file}, row ${row}`;
}

// A run asks for each item's key a dozen times.
const keys = new WeakMap<Question, string>();

/** Equal for duplicates: items with the same whole question, options included. */
export function itemKey({ question }: Pick<Item, "question">): string {
  if (!keys.has(question)) keys.set(question, hash("sha256", renderQuestion(question), "base64url").slice(0, 16));
  return keys.get(question) as string;
}

export function canSwap({ question }: Item): boolean {
  return !dependsOnOrder(question);
}
