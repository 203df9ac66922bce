import fc from "fast-check";
import { expect, test } from "vitest";
import { createCpuMath } from "../../server/engine/cpu-math.js";
import { openDevices } from "../../server/engine/devices.js";
import { readVocabulary } from "../../server/engine/read-logits.js";
import { Softmax } from "../../server/engine/softmax.js";

// Not a multiple of any vector register's length.
const SIZE = 101;
const { libraries } = openDevices("cpu");
const math = createCpuMath(libraries, 67);
const softmax = new Softmax(libraries, SIZE, 1);
const row = { logits: softmax.logits[0], probabilities: softmax.probabilities[0] };

function massOf(logits) {
  row.logits.set(logits);
  softmax.run(1);
  return readVocabulary(row, { labelTokens: [3, 100], optionMass: true, layers: [] }).optionMass;
}

test("option mass equals a softmax in doubles, with masked tokens too, and leaves the logits alone", () => {
  const logit = fc.oneof(
    { arbitrary: fc.integer({ min: -600, max: 600 }).map((n) => n / 10), weight: 9 },
    fc.constant(-Infinity),
  );
  const property = fc.property(fc.array(logit, { minLength: SIZE, maxLength: SIZE }), (values) => {
    const logits = Float32Array.from(values).fill(55, 3, 4);
    const weights = [...logits].map(Math.exp);
    expect(massOf(logits)).toBeCloseTo((weights[3] + weights[100]) / weights.reduce((a, b) => a + b), 5);
    expect(row.logits).toEqual(logits);
  });
  fc.assert(property, { seed: 1 });
});

test.for([Number.NaN, Infinity])("a logit of %s shows in the option mass, wherever it is", (value) => {
  for (const token of [0, 50, 99]) expect(massOf(new Float32Array(SIZE).fill(value, token, token + 1))).toBeNaN();
});

test("a row is shifted in place, and its dot product shows any value that is not finite", () => {
  const [row, vector] = [Math.sin, Math.cos].map((wave) => Float32Array.from({ length: 67 }, (_, i) => wave(i)));
  math.addRows(row, [-0.3], vector);
  expect([...row]).toEqual([...vector].map((_, i) => expect.closeTo(Math.sin(i) - 0.3 * Math.cos(i), 6)));
  expect(vector[66]).toBe(Math.fround(Math.cos(66)));
  expect(math.dot(row, vector)).toBeCloseTo(
    row.reduce((total, value, i) => total + value * vector[i], 0),
    4,
  );
  for (const bad of [Number.NaN, Infinity]) expect(Number.isFinite(math.dot(row.with(66, bad), vector))).toBe(false);
});
