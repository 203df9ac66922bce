import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { parseStamped, stamp } from "../base/format.js";
import type { PromptsId } from "../protocol/measure.js";
import type { StoredPrompt } from "../readouts/readout.js";

/** The prompts in the order of a result's outcomes. */
export interface PromptSet {
  id: PromptsId;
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
