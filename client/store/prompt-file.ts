import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseStamped, stamp } from "./format.js";

export interface StoredPrompt {
  file: string;
  row: number;
  /** The question and its options, before any stressor. */
  question: string;
  /** All that the model reads, template and prefill included. */
  text: string;
  /** The target's label in this prompt. */
  target: string;
}

/** Names one list of prompts. `of` is a task or a benchmark, and `name` a stressor or a benchmark's part. */
export type PromptSetId = [
  kind: "clean" | "stress" | "swapped" | "instruction" | "capability",
  of: string,
  name?: string,
];

/** The prompts in the order of a result's outcomes. */
export interface PromptSet {
  id: PromptSetId;
  prompts: StoredPrompt[];
}

export const PROMPTS_FILE = "prompts.json";

export function encodePrompts(sets: PromptSet[]): string {
  return `${JSON.stringify({ ...stamp("prompts"), sets })}\n`;
}

/** Undefined if the folder has no such file, as when results.json was passed on alone. */
export async function loadPrompts(folder: string): Promise<PromptSet[] | undefined> {
  const file = join(folder, PROMPTS_FILE);
  try {
    return parseStamped<{ sets: PromptSet[] }>(file, "prompts", await readFile(file, "utf8")).sets;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
}
