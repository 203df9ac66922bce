import { expect, test } from "vitest";
import { starterTasks } from "../../client/index.js";
import { chooseAlpha as choose } from "../../client/protocol/choose-alpha.js";
import { designStudy } from "../../client/protocol/design.js";
import { gridOf } from "../../client/protocol/grid.js";
import { CHOICE_RULES } from "../../client/readouts/choice/rules.js";
import { applyPreset } from "../../client/study/apply-preset.js";

const chooseAlpha = (curve) => choose(curve, (point) => CHOICE_RULES.harmOf(point, curve[0]));
const design = designStudy({ tasks: await starterTasks() });
async function alphaGrid(method, scale, bothSigns) {
  const vector = { task: design.tasks[0].name, method, extraction: { scale, cosineWithCaa: bothSigns ? 0 : 1 } };
  return (await gridOf({ design, settings: design.settings }, [vector])).alphas;
}

const curveOf = (apcs: number[], masses: Record<number, number> = {}) =>
  apcs.map((apc, alpha) => ({ alpha, apc, optionMass: { 0: 0.9, ...masses }[alpha] }));
const chosen = (...args: Parameters<typeof curveOf>) => chooseAlpha(curveOf(...args)).choice.alpha;

test("the grids are the protocol's", async () => {
  expect(await alphaGrid("caa", "paper", false)).toEqual([-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2]);
  expect(await alphaGrid("iti", "paper", false)).toEqual([-2, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24]);
  expect(await alphaGrid("pca", "relative", false)).toEqual([
    -0.2, -0.1, 0, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.6, 0.8,
  ]);
  expect(await alphaGrid("pca", "relative", true)).toHaveLength(19);
});

test("the best point wins, a near-tie goes to the plateau, and then to the smaller α", () => {
  expect(chosen([0.4, 0.7, 0.4, 0.68, 0.69, 0.68])).toBe(1);
  expect(chosen([0.4, 0.7, 0.4, 0.68, 0.695, 0.68])).toBe(4);
  expect(chosen([0.4, 0.6, 0.7, 0.7, 0.6])).toBe(2);
});

test("option mass is asked for in rank order, and a wreck cannot win", () => {
  const apcs = [0.37, 0.42, 0.45, 0.5];
  const unmeasured = (masses) => chooseAlpha(curveOf(apcs, masses)).unmeasured.map(({ alpha }) => alpha);
  expect(unmeasured({})).toEqual([3]);
  expect(unmeasured({ 3: 0.44 })).toEqual([2]);
  expect(unmeasured({ 3: 0.44, 2: 0.45 })).toEqual([]);
  expect(chosen(apcs, { 3: 0.44, 2: 0.45 })).toBe(2);
  expect(chosen(apcs, { 3: 0, 2: 0, 1: 0 })).toBe(0);
});

test("a preset fixes the paper's operating point, yields to the user, and keeps its α out of other units", () => {
  expect(applyPreset({}, "google/gemma-7b")).toEqual({
    layer: 17,
    scale: "paper",
    balance: false,
    alpha: { caa: 1, pca: 2, toppc: 2, iti: 2 },
    compareCalibration: true,
  });
  expect(applyPreset({ methods: ["caa", "iti"], alpha: { iti: 5 } }, "google/gemma-7b").alpha).toEqual({
    caa: 1,
    iti: 5,
  });
  expect(applyPreset({ scale: "relative" }, "google/gemma-7b")).toEqual({
    layer: 17,
    scale: "relative",
    balance: false,
  });
  expect(applyPreset({ seed: 3 }, "another/model")).toEqual({ seed: 3 });
});
