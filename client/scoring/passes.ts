import { mean, range, sum } from "../base/numbers.js";
import { getOrAdd, groupBy } from "../base/records.js";
import { changesNothing, keyOf } from "../interventions/intervention.js";
import type { NamedPrompt, Prompt } from "./prompts.js";
import type { Condition, Reading } from "./readings.js";

/** Some prompts under one intervention, and what to read of each. */
export interface Order extends Condition {
  reading: Reading;
  prompts: NamedPrompt[];
  /** What the plan and the progress bar call it. */
  phase: string;
  /** Names orders whose prompts start alike, so that the server keeps those starts for as long as they are needed. */
  cacheGroup?: string;
  /** A later round will continue these prompts, so the server should keep them. */
  isContinued?: boolean;
}

/** Every prompt under every condition. */
export interface Pass extends Pick<Order, "reading" | "phase" | "cacheGroup" | "isContinued"> {
  prompts: Prompt[];
  conditions: Condition[];
}

// What the server holds for a slice slows each step, and a slice's vectors travel with it.
const TOKENS_PER_SLICE = 768;
const FEWEST_PROMPTS = 8;

/** Only orders of one kind can share a pass. */
export function kindOf({
  reading,
  phase,
  cacheGroup,
}: Pick<Order, "reading" | "phase" | "cacheGroup" | "isContinued">): string {
  return JSON.stringify([reading.name, phase, cacheGroup]);
}

/**
 * Joins orders into passes, so that each prompt is decoded once for all of its conditions. What `isKnown`, or is
 * already in an earlier pass, is left out.
 */
export function passesFor(
  orders: (Omit<Order, "prompts"> & Pick<Pass, "prompts">)[],
  isKnown: (prompt: string, name: string) => boolean,
): Pass[] {
  const planned = new Set<string>();
  // The clean prompts have a cache group, so Gate 1 is known first.
  const grouped = orders.toSorted((a, b) => Number(!a.cacheGroup) - Number(!b.cacheGroup));
  const inTurn = groupBy(grouped, (order) => [order.cacheGroup ?? kindOf(order)]).flat();
  return groupBy(inTurn, (order) => [kindOf(order)]).flatMap((own) => {
    const [{ reading, phase, cacheGroup, isContinued }] = own;
    const lacking = new Map<string, { prompt: Prompt; conditions: Map<string, Condition> }>();
    for (const { intervention, wants, prompts } of own) {
      const steering = keyOf(intervention);
      for (const prompt of prompts) {
        for (const want of wants) {
          const name = reading.nameOf(steering, want);
          if (isKnown(prompt.key, name) || planned.size === planned.add(`${prompt.key} ${name}`).size) continue;
          const { conditions } = getOrAdd(lacking, prompt.key, () => ({ prompt, conditions: new Map() }));
          getOrAdd(conditions, steering, () => ({ intervention, wants: [] as string[] })).wants.push(want);
        }
      }
    }
    const alike = groupBy([...lacking.values()], ({ conditions }) =>
      [...conditions].map(([steering, { wants }]) => `${steering} ${wants}`),
    );
    return alike.map((same): Pass => {
      const prompts = same.map(({ prompt }) => prompt);
      // Prompts that start alike share tokens if they go together. A cache group's must stay in the items' order.
      if (cacheGroup === undefined) prompts.sort((a, b) => (a.text < b.text ? -1 : 1));
      return { reading, phase, cacheGroup, isContinued, prompts, conditions: [...same[0].conditions.values()] };
    });
  });
}

/** The passes of one cache group take turns on a few items at a time, so that the server need not hold them all. */
export function interleave(passes: Pass[]): Pass[] {
  return groupBy(passes, (pass) => [pass.cacheGroup ?? kindOf(pass)]).flatMap((group) => {
    const [{ prompts, cacheGroup }] = group;
    if (group.length === 1 || cacheGroup === undefined) return group;
    const length = mean(prompts.map(({ tokenized }) => tokenized.tokens.length));
    const count = Math.ceil(prompts.length / Math.max(FEWEST_PROMPTS, TOKENS_PER_SLICE / length));
    return range(count).flatMap((index) =>
      group.map((whole) => {
        const [start, end] = [index, index + 1].map((edge) => Math.round((edge * whole.prompts.length) / count));
        return { ...whole, prompts: whole.prompts.slice(start, end), cacheGroup: `${cacheGroup} ${index}` };
      }),
    );
  });
}

/** The tokens that a pass will decode, on the high side: the server's cache can save some. */
export function estimateTokens({ reading, prompts, conditions }: Pass): number {
  const from = (where: string): number =>
    conditions.filter(({ intervention: { edits } }) => edits.find((edit) => !changesNothing(edit))?.positions === where)
      .length;
  const [all, response, last] = [from("all"), from("response"), from("last")];
  return sum(
    prompts.map(({ tokenized: { tokens, responseStart, labelTokens } }, index) => {
      // What a prompt shares with the one before, such as the system text, is decoded once.
      const previous = reading.isResumed ? [] : (prompts[index - 1]?.tokenized.tokens ?? []);
      const shared = tokens.findIndex((token, position) => token !== previous[position]);
      const own = tokens.length - Math.max(0, shared);
      const tail = Math.min(own, tokens.length - responseStart);
      const trunk = all === conditions.length ? 0 : all + response === conditions.length ? own - tail : own;
      const added = (reading.adds ?? 0) * Math.max(conditions.length, labelTokens.length);
      return trunk + all * own + response * tail + last + added;
    }),
  );
}
