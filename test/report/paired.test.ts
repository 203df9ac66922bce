import { expect, test } from "vitest";
import { Resampler } from "../../client/evidence/resampler.js";
import { compare } from "../../client/verdict/compare.js";
import { verdict } from "../../client/verdict/verdict.js";
import { paired } from "../verdict/evidence.js";
import { BASE, measured, shifted } from "./records.js";

const between = (...evidence) => {
  const [first, second] = verdict(evidence);
  const differences = compare(first, second, new Resampler(0));
  const named = (wanted: string) => {
    const found = differences.find(({ name }) => name === wanted);
    return found && { value: found.value, interval: found.interval };
  };
  const [apc, acc, capability] = ["APC", "ACC", "ACC_cap"].map(named);
  const [meanRetention, worstRetention] = ["Mean retention", "Worst retention"].map(named);
  return { first, second, apc, acc, capability, meanRetention, worstRetention };
};

test("pairing finds a steady lead that the methods' own intervals hide", () => {
  const { first, second, apc } = between(measured("a", 0.32), measured("b", 0.3));
  expect(first.intervals.apc[0]).toBeLessThan(second.intervals.apc[1]);
  for (const figure of [apc.value, ...apc.interval]) expect(figure).toBeCloseTo(0.02, 10);
});

test("against a vector that does nothing, the differences are the verdict's own changes and intervals", () => {
  const uneven = measured("a", 0, { lost: 3 });
  uneven.steered = { ...paired(BASE, [0.9, 0.2, 0.7, 0.4, 0.6, 0.35, 0.8, 0.9, 0.1, 0.7, 0.6, 0.4]), optionMass: 1 };
  const { first, apc, acc, capability } = between(uneven, measured("idle", 0));
  const expected = [
    [apc, first.deltaApc, first.intervals.deltaApc],
    [acc, first.deltaAcc, first.intervals.deltaAcc],
    [capability, -3 / 20, first.intervals.deltaAccCap],
  ];
  for (const [difference, value, [low, high]] of expected) {
    expect(difference).toEqual({
      value: expect.closeTo(value, 10),
      interval: [expect.closeTo(low, 10), expect.closeTo(high, 10)],
    });
  }
});

test("a method gains nothing by skipping the hardest stressor", () => {
  const stress = { base64: paired(BASE, shifted(-0.1)), role: paired(BASE, shifted(0.2)) };
  const skipping = measured("skipping", 0.3);
  skipping.stress = { role: paired(BASE, shifted(0.1)), template: skipping.stress.template };
  const { first, second, worstRetention, meanRetention } = between(measured("full", 0.3, { stress }), skipping);
  expect(first.worstRetention).toBeLessThan(second.worstRetention);

  expect(worstRetention.value).toBeCloseTo(0.1 / 0.675, 10);
  expect(worstRetention.interval[0]).toBeGreaterThan(0);
  expect(meanRetention.value).toBeCloseTo(0.05 / 0.675, 10);
});

test("what only one method measured is not compared", () => {
  const bare = { ...measured("bare", 0.1, { capability: null }), stress: {} };
  const { apc, capability, worstRetention } = between(measured("full", 0.3), bare);
  expect([apc.value, capability, worstRetention]).toEqual([expect.closeTo(0.2, 10), undefined, undefined]);
});
