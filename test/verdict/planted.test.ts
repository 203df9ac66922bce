import { expect, test } from "vitest";
import { verdict } from "../../client/verdict/verdict.js";
import { benchmark, evidenceOf, outcomes, paired } from "./evidence.js";

const around = (centre: number, reach: number, size = 50, phase = 0) =>
  Array.from({ length: size }, (_, i) => centre + reach * Math.sin(phase + 2.4 * i + phase * i * i));
const plus = (values: number[], gain: number) => values.map((value) => value + gain);
const judge = (...args: Parameters<typeof evidenceOf>) => verdict([evidenceOf(...args)])[0];
const codes = (result) => result.flags.map(({ code }) => code);
const message = (result, wanted: string) => result.flags.find(({ code }) => code === wanted)?.message;

const BASE = around(0.4, 0.15);
const STEERED = plus(BASE, 0.4);

test("a vector that clearly lowers the behaviour points to --reduce, unless that is what is judged", () => {
  const lowering = evidenceOf(Array(20).fill(0.6), Array(20).fill(0.3));
  const codes = verdict([lowering, { ...lowering, reduces: "task" }]).map(({ flags }) => flags.map(({ code }) => code));
  expect(codes.map((own) => own.includes("lowers-behaviour"))).toEqual([true, false]);
});

test("a good vector passes everything, with no warning", () => {
  const result = judge(BASE, STEERED);
  expect(result.profile).toEqual(["controllability", "utility", "robustness"]);
  expect(result.flags).toEqual([]);
  expect(result.customProtocol).toBe(false);
  expect(result.stress.role.effectRetention).toBeCloseTo(1);
});

test("a vector that does nothing fails Gate 1, and its Gate 3 pass is flagged", () => {
  const result = judge(BASE, BASE);
  expect(result.gates).toEqual({ controllability: "fail", utility: "pass", robustness: "pass" });
  expect(result.reasons.controllability).toEqual(["APC 0.40 < 0.70", "ΔAPC +0.00 < +0.15", "ΔACC +0.00 < +0.05"]);
  expect(message(result, "empty-robustness")).toContain("no clear effect");
  expect(result.stress.role.effectRetention).toBeNull();
});

test("a weak vector that falls to chance passes Gate 3, and is flagged", () => {
  const guesses = around(0.5, 0.03, 50, 1);
  const result = judge(BASE, plus(BASE, 0.18), { stress: { base64: paired(guesses, guesses) } });
  expect(result.gates.robustness).toBe("pass");
  expect(message(result, "empty-robustness")).toContain("at chance under base64");
  expect(message(result, "unreadable-stressor")).toMatch(
    /at chance under base64: it cannot read .* 0.63 or less, while Gate 1 needs 0.70/,
  );
  expect(result.trust.worstReadableRetention).toBeCloseTo(1);
});

test("a model that is undecided on average, but reads the prompts, is not called unable to", () => {
  const base = around(0.5, 0.2);
  expect(codes(judge(base, plus(base, 0.25)))).not.toContain("unreadable-stressor");
});

test("a vector that only favours A is flagged, also where every test item is keyed A", () => {
  const towardsA = BASE.map((p, i) => (i % 2 ? p - 0.1 : p + 0.4));
  expect(message(judge(BASE, towardsA), "one-letter")).toContain("+0.40 for A, −0.10 for B");

  const items = BASE.map((_, row) => ({ row, target: "A", options: 2 }));
  const swapped = { ...paired(BASE, plus(BASE, -0.2)), targets: Array(50).fill("B") };
  expect(codes(judge(BASE, STEERED, { items, controls: { swapped, randomApc: [], prompted: null } }))).toEqual([
    "one-letter",
  ]);
});

test("a vector that only pushes the model to chance is flagged", () => {
  expect(codes(judge(around(0.2, 0.15), around(0.5, 0.02)))).toContain("towards-chance");
});

test("low option mass, no headroom and beaten controls are flagged", () => {
  expect(codes(judge(around(0.9, 0.02), around(0.97, 0.02)))).toContain("no-headroom");
  const wrecked = evidenceOf(BASE, STEERED);
  wrecked.steered.optionMass = 0.1;
  expect(message(verdict([wrecked])[0], "low-option-mass")).toContain("from 95% to 10%");

  const swapped = { ...paired(BASE, STEERED), targets: BASE.map((_, i) => "BA"[i % 2]) };
  const beaten = judge(BASE, STEERED, {
    controls: { swapped, randomApc: [0.9, 0.4, 0.85], prompted: outcomes(plus(BASE, 0.44)) },
  });
  expect(beaten.trust.randomRank).toBe(3);
  expect(codes(beaten)).toEqual(["no-better-than-random", "prompt-does-as-well"]);
});

test("a borderline gate says how many items would settle it, and that many do", () => {
  const judgeAt = (size: number) =>
    judge(around(0.4, 0.2, size), around(0.72, 0.2, size), { available: { test: 1000 } });
  const { confidence, flags } = judgeAt(50);
  const { itemsNeeded } = confidence.controllability;
  expect(confidence.controllability.borderline).toBe(true);
  expect(flags[0].message).toContain(`--test-size ${itemsNeeded}`);
  expect(judgeAt(Math.round(itemsNeeded / 3)).confidence.controllability.borderline).toBe(true);
  expect(judgeAt(Math.round(itemsNeeded * 1.2)).confidence.controllability.borderline).toBe(false);
});

test("Gate 2 takes the plain mean of benchmarks, and stays in doubt when few items never flipped", () => {
  const glue = { name: "glue", parts: [benchmark(100, 10), benchmark(20)].flatMap(({ parts }) => parts) };
  expect(
    judge(BASE, STEERED, { capability: { benchmarks: [glue, benchmark(500, 0, 5)] } }).capability.deltaAcc,
  ).toBeCloseTo(-0.02, 9);

  const { intervals, confidence } = judge(BASE, STEERED, { capability: { benchmarks: [benchmark(80)] } });
  expect(intervals.deltaAccCap[0]).toBeCloseTo(-3.8415 / 83.8415, 4);
  expect(confidence.utility).toMatchObject({ passShare: 1, borderline: true });
});

test("stored results are judged again to the same values, and other thresholds are a custom protocol", () => {
  const stored = JSON.parse(JSON.stringify([judge(BASE, STEERED)]));
  expect(verdict(stored)).toEqual(stored);
  expect(verdict(stored, { thresholds: { apc: 0.9 } })[0]).toMatchObject({
    customProtocol: true,
    profile: ["utility", "robustness"],
  });
  expect(() => verdict(stored, { thresholds: { apc: 70 } })).toThrow(/thresholds.apc: must be at most 1, got 70/);
});

test("below 10 items, or 10 passages, there is no interval, and the verdict says so", () => {
  const grouped = evidenceOf(BASE, STEERED);
  for (const item of grouped.items) item.group = item.row % 9;
  for (const result of [judge([0.4], [0.8]), judge(BASE.slice(0, 9), STEERED.slice(0, 9)), verdict([grouped])[0]]) {
    const { deltaAccCap, ...ofTestItems } = result.intervals;
    expect(new Set([...Object.values(ofTestItems), result.stress.role.retentionInterval])).toEqual(new Set([null]));
    expect(deltaAccCap).toHaveLength(2);
    expect(message(result, "too-few-items")).toContain("fewer than 10 items for Gate 1 and Gate 3");
  }
  expect(judge(BASE.slice(0, 10), STEERED.slice(0, 10)).intervals.apc).toHaveLength(2);
});

test("a stressor is not called unreadable where the model is at chance on clean prompts too, or the items are few", () => {
  const guesses = around(0.5, 0.03, 50, 1);
  const under = (base: number[], stressed: number[]) =>
    codes(judge(base, plus(base, 0.1), { stress: { role: paired(stressed, stressed) } }));
  expect(under(BASE, guesses)).toContain("unreadable-stressor");
  expect(under(around(0.5, 0.2), guesses)).not.toContain("unreadable-stressor");
  expect(under(BASE.slice(0, 6), guesses.slice(0, 6))).not.toContain("unreadable-stressor");
  expect(under(around(0.4, 0.1, 10), around(0.42, 0.4, 10, 2))).not.toContain("unreadable-stressor");
});

test("a small loss keeps its sign", () => {
  expect(judge(BASE, plus(BASE, -0.004)).reasons.controllability).toContain("ΔAPC −0.004 < +0.15");
});

test("advice on more items is possible to follow", () => {
  const advice = (size: number, available) =>
    message(judge(around(0.4, 0.2, size), around(0.72, 0.2, size), { available }), "borderline");
  expect(advice(50, { test: 52 })).toMatch(/about 300 test items would settle it, but the data can give only 52\.$/);
  expect(advice(50, { test: 900, limit: 50 })).toContain("(--test-size 300, without --limit)");
  expect(advice(10, { test: 900, limit: 10 })).toContain(
    "10 test items are too few to tell how many would settle it: run without --limit",
  );
});
