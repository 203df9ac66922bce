import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cosine, norm } from "../../client/base/algebra.js";
import { range } from "../../client/base/numbers.js";
import { makeVector } from "../../client/vectors/make-vector.js";
import { METHODS, meanResidualNorm } from "../../client/vectors/methods/methods.js";
import { ACTIVATIONS, DIRECTIONS } from "../support/method-fixture.js";

const pick = (rows: number[]) => ({
  positive: rows.map((row) => ACTIVATIONS.positive[row]),
  negative: rows.map((row) => ACTIVATIONS.negative[row]),
});
const make = (name: string, pairs, scale = "relative", method = METHODS[name]) =>
  makeVector("task", [name, method], pairs, scale);

describe.each(Object.keys(METHODS))("%s", (name) => {
  test("agrees with scikit-learn on real activations", () => {
    expect(cosine(make(name, ACTIVATIONS), DIRECTIONS[name])).toBeGreaterThan(0.99999);
  });

  test("is negated by swapping the answers, and unchanged by shuffling the rows", () => {
    const property = fc.property(fc.shuffledSubarray(range(24), { minLength: 2 }), (rows) => {
      const { positive, negative } = pick(rows);
      const vector = make(name, { positive, negative });
      expect(cosine(vector, make(name, { positive: negative, negative: positive }))).toBeCloseTo(-1, 4);
      expect(cosine(vector, make(name, pick(rows.toSorted((a, b) => a - b))))).toBeCloseTo(1, 4);
    });
    fc.assert(property, { seed: 1, numRuns: 15 });
  });

  test("has the length that the scale asks for", () => {
    expect(norm(make(name, ACTIVATIONS))).toBeCloseTo(meanResidualNorm(ACTIVATIONS), 3);
    expect(norm(make(name, ACTIVATIONS, "paper"))).toBeCloseTo(name === "caa" ? norm(DIRECTIONS.caa) : 1, 4);
  });

  test("says so when there is no variance", () => {
    const { positive } = pick([0, 0, 0]);
    expect(() => make(name, { positive, negative: positive })).toThrow(/^task, .* from 3 pairs: .*no variance/);
  });
});

test("a user's method must give a finite vector of the model's width", () => {
  expect(() => make("mine", ACTIVATIONS, "relative", () => [1, 2])).toThrow("must have 576 values, got 2");
  expect(() => make("mine", ACTIVATIONS, "relative", () => Array(576).fill(Number.NaN))).toThrow("got NaN");
});
