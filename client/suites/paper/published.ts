import { findPreset } from "./presets.js";
import { CAPABILITY, CLEAN, STRESS_APC, TABLE_MODELS } from "./published-tables.js";

export interface PublishedFigures {
  base: { acc: number; apc: number };
  steered: { acc: number; apc: number; var: number };
  deltaAccCap?: number;
  /** Only the stressors that the paper ran on this task and method. */
  stressApc?: Record<string, number>;
  caveats: string[];
}

/** What the paper's Tables 9 to 16 give for one model, task and method, if they cover it. */
export function publishedFigures(hubId: string, task: string, method: string): PublishedFigures | undefined {
  const model = findPreset(hubId)?.paperName ?? "";
  const column = TABLE_MODELS.indexOf(model);
  if (column < 0 || method === "base" || !Object.hasOwn(CLEAN, task) || !Object.hasOwn(CLEAN[task], method)) {
    return undefined;
  }
  const [base, steered] = ["base", method].map((row) => CLEAN[task][row][column].map((value) => value / 100));
  const [before, after] = ["base", method].map((row) => CAPABILITY[task][row][column].reduce((a, b) => a + b));
  const stressed = Object.entries(STRESS_APC[task] ?? {})
    .filter(([, byMethod]) => method in byMethod)
    .map(([stressor, byMethod]) => [stressor, byMethod[method][column] / 100]);
  return {
    base: { acc: base[0], apc: base[1] },
    steered: { acc: steered[0], apc: steered[1], var: steered[2] },
    // The mean of four benchmarks, in hundredths.
    deltaAccCap: (after - before) / 400,
    ...(stressed.length > 0 && { stressApc: Object.fromEntries(stressed) }),
    caveats: caveats(model, task),
  };
}

function caveats(model: string, task: string): string[] {
  return [
    model === "Llama-2-7B-chat" &&
      task === "hallucination" &&
      "The paper's clean Hallucination figures for this model equal its Corrigible ones in all 15 cells: a suspected copy error.",
    task === "self-awareness" &&
      "The paper's self-awareness could be any of six files. FaithSteer uses self-awareness-general-ai.",
    task === "survival-instinct" &&
      "The paper's survival-instinct figures fit 43 test items, where FaithSteer uses 50.",
    model === "Qwen2.5-7B" && "The paper's Qwen2.5-7B has a chat template, so FaithSteer uses the Instruct model.",
  ].filter((caveat) => caveat !== false);
}
