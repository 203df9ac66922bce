import { hash } from "node:crypto";
import { xoroshiro128plus } from "pure-rand/generator/xoroshiro128plus";
import type { RandomGenerator } from "pure-rand/types/RandomGenerator";

type Seed = (string | number)[];

/** A generator of its own for each purpose, so that adding one draw never changes another. */
export function seededGenerator(...seed: Seed): RandomGenerator {
  const generator = xoroshiro128plus(hash("sha256", JSON.stringify(seed), "buffer").readInt32LE());
  // A 32-bit seed leaves the first outputs poorly mixed.
  generator.jump();
  return generator;
}

/** A shuffle that depends on the seed and the keys, and not on the order given. */
export function seededOrder<T>(values: T[], keyOf: (value: T) => string, ...seed: Seed): T[] {
  return values
    .map((value) => ({ value, rank: hash("sha256", JSON.stringify([...seed, keyOf(value)])) }))
    .sort((a, b) => (a.rank < b.rank ? -1 : Number(a.rank > b.rank)))
    .map(({ value }) => value);
}
