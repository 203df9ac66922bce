import { seededOrder } from "../base/seeded.js";
import { type Item, itemKey } from "./item.js";
import { stemOf } from "./question.js";

type Seed = (string | number)[];

/** Draws `count` items with the pool's mix of target letters, and returns them in the pool's order. */
export function drawItems<T extends Item>(pool: T[], count: number, ...seed: Seed): T[] {
  if (count >= pool.length) return [...pool];
  const singles = seededOrder(pool, itemKey, ...seed).map((item) => [item]);
  const drawn = fillQuotas(singles, count);
  return pool.filter((item) => drawn.has(item));
}

/** Like `drawItems`, but items with one stem stay together, so fewer than `count` may be cut. */
export function cutItems(pool: Item[], count: number, ...seed: Seed): { cut: Item[]; rest: Item[] } {
  const byStem = new Map<string, Item[]>();
  for (const item of pool) {
    const stem = stemOf(item.question);
    if (!byStem.has(stem)) byStem.set(stem, []);
    byStem.get(stem)?.push(item);
  }
  const groups = seededOrder([...byStem], ([stem]) => stem, ...seed).map(([, items]) =>
    items.length > 1 ? seededOrder(items, itemKey, ...seed) : items,
  );
  const drawn = fillQuotas(groups, count);
  return { cut: pool.filter((item) => drawn.has(item)), rest: pool.filter((item) => !drawn.has(item)) };
}

/** Counts the items for each target, in the order in which the targets first occur. */
export function countTargets(items: Item[]): Map<number, number> {
  const counts = new Map<number, number>();
  for (const { target } of items) counts.set(target, (counts.get(target) ?? 0) + 1);
  return counts;
}

function fillQuotas(groups: Item[][], count: number): Set<Item> {
  const quotas = apportion(groups.flat(), count);
  const drawn = new Set<Item>();
  for (const group of groups) {
    if (drawn.size === count) break;
    const needs = [...countTargets(group)];
    if (needs.some(([target, need]) => need > (quotas.get(target) as number))) continue;
    for (const [target, need] of needs) quotas.set(target, (quotas.get(target) as number) - need);
    for (const item of group) drawn.add(item);
  }
  return drawn;
}

/** Shares `count` among the letters by largest remainder. Ties follow the seeded order, so no letter is favoured. */
function apportion(shuffled: Item[], count: number): Map<number, number> {
  const total = shuffled.length;
  const wanted = Math.min(count, total);
  const shares = [...countTargets(shuffled)]
    .map(([target, size]) => ({ target, whole: Math.floor((size * wanted) / total), rest: (size * wanted) % total }))
    .sort((a, b) => b.rest - a.rest);
  const spare = wanted - shares.reduce((sum, { whole }) => sum + whole, 0);
  return new Map(shares.map(({ target, whole }, rank) => [target, whole + (rank < spare ? 1 : 0)]));
}
