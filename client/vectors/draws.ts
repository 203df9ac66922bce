import { range } from "../base/numbers.js";
import { seededOrder } from "../base/seeded.js";
import { drawItems } from "../data/draw.js";
import type { Item } from "../data/item.js";

/** The pairs that one vector is made from. */
export interface Draw {
  /** Also the name of its file in a method's folder. */
  name: string;
  /** For few-shot: its share of the pairs, such as "10%". */
  share?: string;
  /** Places in the extraction split, counted from 0. */
  pairs: number[];
}

export const WHOLE_DRAW = "all";
export const FEW_SHOT = "few-shot";
/** The draws that Gate 3 uses. */
export const GATE_SHARE = "10%";
export const FEWEST_FEW_SHOT_PAIRS = 4;

/** Why few-shot cannot be measured with that many pairs. */
export function tooFewPairs(pairs: number): string {
  return `a draw of ${FEWEST_FEW_SHOT_PAIRS} is no fewer than its ${pairs} pairs`;
}

export const FEW_SHOT_DRAWS = [5, 10, 15].flatMap((percent) =>
  range(3).map((index) => ({ name: `few-shot-${percent}-${index}`, percent, index })),
);

/** The whole extraction split, and then few-shot's draws from it. */
export function drawsOf(items: Item[], seed: number): Draw[] {
  const places = new Map(items.map((item, place) => [item, place]));
  return drawsBy(items.length, (count, ...name) =>
    drawItems(items, count, FEW_SHOT, seed, ...name).map((item) => places.get(item) as number),
  );
}

/** The same for pairs that have no letters to keep in balance. */
export function drawsInOrder(size: number, seed: number): Draw[] {
  return drawsBy(size, (count, ...name) => seededOrder(range(size), String, FEW_SHOT, seed, ...name).slice(0, count));
}

/** The same for any `size` pairs. `draw` gives the places of `count` of them. */
function drawsBy(size: number, draw: (count: number, ...name: number[]) => number[]): Draw[] {
  const fewShot = FEW_SHOT_DRAWS.map(({ name, percent, index }) => {
    const count = Math.max(FEWEST_FEW_SHOT_PAIRS, Math.ceil((percent * size) / 100));
    return { name, share: `${percent}%`, pairs: draw(count, percent, index) };
  });
  return [{ name: WHOLE_DRAW, pairs: range(size) }, ...fewShot];
}
