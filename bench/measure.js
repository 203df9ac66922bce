import { setTimeout } from "node:timers/promises";
import { quantile } from "../dist/client/base/numbers.js";
import { say } from "./report.js";

// OpenMP's threads spin for up to 200 ms after their last work, and would slow the next side.
const SETTLE_MS = 300;

export async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { seconds: (performance.now() - start) / 1000, value };
}

/** Runs the sides in turn, each round from the next side on, so that drift meets all alike. Gives each one's samples. */
export async function interleave(sides, repeats) {
  const names = Object.keys(sides);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < repeats; round++) {
    for (const place of names.keys()) {
      const name = names[(place + round) % names.length];
      say(`${name}, ${round + 1} of ${repeats}`);
      await setTimeout(SETTLE_MS);
      samples[name].push(await sides[name]());
    }
  }
  return samples;
}

/** The median of one field of the samples, with its least and greatest. */
export function summarise(samples, field = "seconds") {
  const values = samples.map((sample) => sample[field]).sort((a, b) => a - b);
  return { median: quantile(values, 0.5), least: values[0], most: values.at(-1) };
}
