// Usage: node test/bench/methods.js
// Times each method on 1,000 seeded pairs of width 5,120, beside one pass of products over the same rows.

import { addScaled, dot, randomDirection } from "../../dist/client/base/algebra.js";
import { range } from "../../dist/client/base/numbers.js";
import { METHODS } from "../../dist/client/vectors/methods/methods.js";

const [PAIRS, WIDTH, FACTORS] = [1000, 5120, 60];
const factors = range(FACTORS).map((index) => randomDirection(WIDTH, "factor", index));
const [offset, behaviour, letter] = ["offset", "behaviour", "letter"].map((name) => randomDirection(WIDTH, name));

/** Like a real residual: a large mean, a strong letter direction, a slowly falling spectrum, and a weak behaviour. */
function residual(pair, side) {
  const row = new Float64Array(WIDTH);
  const weights = randomDirection(FACTORS, "weights", pair, side);
  addScaled(row, 200, offset);
  addScaled(row, (pair % 2 ? 60 : -60) * side, letter);
  addScaled(row, 5 * side + 50 * weights[0], behaviour);
  addScaled(row, 30, randomDirection(WIDTH, "noise", pair, side));
  for (const [index, factor] of factors.entries())
    addScaled(row, (300 * weights[index]) / Math.sqrt(index + 1), factor);
  return Float32Array.from(row);
}

const [positive, negative] = [1, -1].map((side) => range(PAIRS).map((pair) => residual(pair, side)));
const seconds = (work) => {
  const start = performance.now();
  work();
  return (performance.now() - start) / 1000;
};
const pass = seconds(() => range(10).map(() => [...positive, ...negative].map((row) => dot(row, offset)))) / 10;
console.table(
  Object.entries(METHODS).map(([method, extract]) => {
    const taken = seconds(() => extract({ positive, negative }));
    return { method, seconds: taken.toFixed(1), passes: Math.round(taken / pass) };
  }),
);
