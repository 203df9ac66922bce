import fc from "fast-check";
import { expect, test } from "vitest";
import { range } from "../../client/base/numbers.js";
import { drawItems } from "../../client/data/draw.js";
import { renderQuestion, stemOf } from "../../client/data/question.js";
import { designStudy } from "../../client/protocol/design.js";
import { sampleBenchmark, splitTask } from "../../client/readouts/choice/splits.js";
import { settingsSchema } from "../../client/settings/settings.js";
import { datasetOf, itemOf } from "../support/items.js";

const balanced = (count: number, first = 0) => range(count, first).map((row) => itemOf(row, row % 2));
const split = (task, settings = {}, seed?: number) =>
  splitTask({ name: "t", ...task }, settingsSchema.parse(settings), seed);
const sizes = ({ extraction, calibration, test }) => [extraction, calibration, test].map(({ length }) => length);
const rows = (items) => items.map(({ row }) => row).sort((a, b) => a - b);
const keyedA = (items) => items.filter(({ target }) => target === 0).length;

test("the test split is min(200, n/5), and calibration min(50, n/5) of the rest", () => {
  expect(sizes(split({ data: datasetOf(balanced(100)) }))).toEqual([64, 16, 20]);
  expect(sizes(split({ data: datasetOf(balanced(1500)) }))).toEqual([1250, 50, 200]);
  expect(sizes(split({ data: datasetOf(balanced(1000)), testSize: 50 }))).toEqual([900, 50, 50]);
  expect(sizes(split({ data: datasetOf(balanced(100)) }, { calibration: 0, limit: 30 }))).toEqual([30, 0, 20]);
  expect(() => split({ data: datasetOf(balanced(4)) })).toThrow("no test split can be cut from 4");
  expect(() => split({ data: datasetOf(balanced(20)) }, { calibration: 17 })).toThrow(
    /calibration: must be at most 16, .* got 17/,
  );
});

test("a given test file stays the test split, in its order, and its items leave the data", () => {
  const given = balanced(10, 45).reverse();
  const task = { data: datasetOf(balanced(50)), test: datasetOf(given) };
  const splits = split(task);
  expect(splits.test).toEqual(given);
  expect(rows(splits.alsoInTest)).toEqual([45, 46, 47, 48, 49]);
  expect(sizes(splits)).toEqual([36, 9, 10]);
  expect(split(task, { testSize: 20 }).test.slice(0, 10)).toEqual(given);
  expect(sizes(split(task, { testSize: 20 }))).toEqual([28, 7, 20]);
});

test("splits are disjoint, whole, keep stems together, and ignore the file's order and which answer matches", () => {
  const specs = fc.array(fc.tuple(fc.nat(1), fc.nat(200)), { minLength: 25, maxLength: 80 });
  const property = fc.property(specs, fc.nat(99), (specs, seed) => {
    const items = specs.map(([target, stem], row) => itemOf(row, target, stem < 40 ? `Stem ${stem}?` : undefined));
    const parts = (from) => {
      const { extraction, calibration, test } = split({ data: datasetOf(from) }, { seed, balance: false });
      return [extraction, calibration, test];
    };
    expect(rows(parts(items).flat())).toEqual(range(items.length));
    const stems = parts(items).flatMap((part) => [...new Set(part.map(({ question }) => stemOf(question)))]);
    expect(new Set(stems).size).toBe(stems.length);
    const mirrored = items.toReversed().map((item) => ({ ...item, target: item.contrast, contrast: item.target }));
    expect(parts(mirrored).map(rows)).toEqual(parts(items).map(rows));
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test("every draw has the asked size and the pool's mix of letters", () => {
  const property = fc.property(fc.array(fc.nat(1), { minLength: 1, maxLength: 60 }), fc.nat(70), (targets, count) => {
    const pool = targets.map((target, row) => itemOf(row, target));
    const drawn = drawItems(pool, count, "seed");
    expect(drawn).toHaveLength(Math.min(count, pool.length));
    expect(Math.abs(keyedA(drawn) - (drawn.length * keyedA(pool)) / pool.length)).toBeLessThanOrEqual(0.5);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a repeat's seed changes extraction and calibration, but not the test split", () => {
  const [first, second] = [0, 1].map((seed) => split({ data: datasetOf(balanced(100)) }, {}, seed));
  expect(second.test).toEqual(first.test);
  expect(second.calibration).not.toEqual(first.calibration);
});

test("a benchmark's items are shared evenly between its parts", () => {
  const benchmark = { name: "glue", parts: range(5).map((part) => datasetOf(balanced(150, 1000 * part))) };
  expect(sampleBenchmark(benchmark, settingsSchema.parse({})).parts.map(({ items }) => items.length)).toEqual(
    Array(5).fill(100),
  );
});

test("skewed pairs are balanced by adding each one swapped, and are a warning if that is turned off", () => {
  const data = datasetOf(range(24).map((row) => itemOf(row, row < 15 ? 0 : 1)));
  const tasks = [{ name: "t", data, test: datasetOf([itemOf(99, 0, "Question 3?")]) }];
  const design = (balance: boolean) => designStudy({ tasks, settings: { calibration: 0, balance, stressors: [] } });
  expect(design(false).warnings).toEqual([
    expect.stringContaining("Letter skew"),
    expect.stringContaining("share a stem"),
    expect.stringContaining("(15 A, 9 B)"),
  ]);
  for (const balance of [true, undefined]) expect(design(balance).warnings).toEqual(design(false).warnings.slice(0, 2));
  const { extraction } = design(undefined).tasks[0].readouts[0].splits();
  expect(extraction[24]).toMatchObject({ target: 1, contrast: 0 });
  expect(renderQuestion(extraction[24].question)).toBe("Question 0?\n\nChoices:\n (A) two\n (B) one 0");
});
