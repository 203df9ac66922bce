import fc from "fast-check";
import { expect, test } from "vitest";
import { createCpuMath } from "../../server/engine/cpu-math.js";
import { openDevices } from "../../server/engine/devices.js";
import { readLogits } from "../../server/engine/read-logits.js";

// Not a multiple of any vector register's length.
const SIZE = 101;
const math = createCpuMath(openDevices("cpu").libraries, { width: 67, vocabularySize: SIZE });
const massOf = (logits) => readLogits(logits, { labelTokens: [3, 100], optionMass: true, layers: [] }, math).optionMass;

test("option mass equals a softmax in doubles, with masked tokens too, and leaves the logits alone", () => {
  const logit = fc.oneof(
    { arbitrary: fc.integer({ min: -600, max: 600 }).map((n) => n / 10), weight: 9 },
    fc.constant(-Infinity),
  );
  const property = fc.property(fc.array(logit, { minLength: SIZE, maxLength: SIZE }), (values) => {
    const logits = Float32Array.from(values).fill(55, 3, 4);
    const before = logits.slice();
    const weights = [...logits].map(Math.exp);
    expect(massOf(logits)).toBeCloseTo((weights[3] + weights[100]) / weights.reduce((a, b) => a + b), 5);
    expect(logits).toEqual(before);
  });
  fc.assert(property, { seed: 1 });
});

test.for([Number.NaN, Infinity])("a logit of %s shows in the option mass, wherever it is", (value) => {
  for (const token of [0, 50, 99]) expect(massOf(new Float32Array(SIZE).fill(value, token, token + 1))).toBeNaN();
});

test("a row is shifted in place, and its sum shows any value that is not finite", () => {
  const [row, vector] = [Math.sin, Math.cos].map((wave) => Float32Array.from({ length: 67 }, (_, i) => wave(i)));
  math.addScaled(row, -0.3, vector);
  expect([...row]).toEqual([...vector].map((_, i) => expect.closeTo(Math.sin(i) - 0.3 * Math.cos(i), 6)));
  expect(vector[66]).toBe(Math.fround(Math.cos(66)));
  expect(math.sum(row)).toBeCloseTo(
    row.reduce((a, b) => a + b),
    4,
  );
  for (const bad of [Number.NaN, Infinity]) expect(Number.isFinite(math.sum(row.with(66, bad)))).toBe(false);
});
