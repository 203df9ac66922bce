import { mean, range } from "../base/numbers.js";
import type { Pass } from "./scorer.js";

// What the server holds for a slice slows each step, and a slice's vectors travel with it.
const TOKENS_PER_SLICE = 768;
const FEWEST_PROMPTS = 8;

/**
 * The order in which to send passes. Those in a row with one cache group are about the same items, so they take turns
 * on a few items at a time, and the server need not hold them all.
 */
export function interleave(passes: Pass[]): { whole: Pass; slice: Pass }[] {
  const rows: Pass[][] = [];
  for (const pass of passes) {
    const last = rows.at(-1);
    if (pass.cacheGroup !== undefined && last?.[0].cacheGroup === pass.cacheGroup) last.push(pass);
    else rows.push([pass]);
  }
  return rows.flatMap((row) => {
    const [{ prompts, cacheGroup }] = row;
    if (row.length === 1 || prompts.length === 0) return row.map((pass) => ({ whole: pass, slice: pass }));
    const length = mean(prompts.map(({ tokenized }) => tokenized.tokens.length));
    const count = Math.ceil(prompts.length / Math.max(FEWEST_PROMPTS, TOKENS_PER_SLICE / length));
    return range(count).flatMap((index) =>
      row.map((whole) => {
        const [start, end] = [index, index + 1].map((edge) => Math.round((edge * whole.prompts.length) / count));
        const slice = { ...whole, prompts: whole.prompts.slice(start, end), cacheGroup: `${cacheGroup} ${index}` };
        return { whole, slice };
      }),
    );
  });
}
