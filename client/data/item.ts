import { hash } from "node:crypto";
import { type Question, renderQuestion, swapOptions } from "./question.js";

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
}

export function nameItem({ file, row }: Item): string {
  return `${file}, row ${row}`;
}

/** Equal for duplicates: items with the same whole question, options included. */
export function itemKey({ question }: Pick<Item, "question">): string {
  return hash("sha256", renderQuestion(question), "base64url").slice(0, 16);
}

/** The item with its target moved to another letter: the contrast's, or else the next. */
export function swapItem(item: Item): Item {
  const { question, translation, target, contrast } = item;
  const other = contrast ?? (target + 1) % question.options.length;
  return {
    ...item,
    question: swapOptions(question, target, other),
    translation: translation && swapOptions(translation, target, other),
    target: other,
    contrast: contrast === undefined ? undefined : target,
  };
}
