import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { EngineProcess } from "../../server/engine/engine-process.js";
import { prepareModel } from "../../server/models/prepare-model.js";
import { proveTap } from "../../server/startup/prove-tap.js";
import { tinyModel } from "../support/tiny-server.js";

const { model, env } = tinyModel();
let engine;
let loaded;

beforeAll(async () => {
  vi.stubEnv("FAITHSTEER_CACHE", env.FAITHSTEER_CACHE);
  const { ggufPath } = await prepareModel(model, { fastBf16: false });
  engine = new EngineProcess();
  await engine.call("open", "cpu");
  loaded = await engine.call("load", { ggufPath, threads: 1 });
});
afterAll(() => engine.stop());

/** Proves the real engine, with its steps tampered with on the way. */
const proveWith = async (tamper, facts = loaded.facts) => {
  const run = (step) => engine.step({ ...step, runs: step.runs.map((one) => tamper(one, step.runs)) });
  const tampered = { limits: { ...loaded.limits, layerCount: facts.layerCount }, run };
  const proof = await proveTap(tampered, facts, [11, 12, 13, 14]);
  return { lateStart: await proof.proveLateStart(tampered) };
};

test("a working tap is accepted", async () => {
  await expect(proveWith((run) => run)).resolves.toEqual({ lateStart: true });
});

test("late steps that go wrong are switched off, and the model is still served", async () => {
  const spoil = (run) => ({ ...run, entry: run.entry?.map((residual) => residual.toReversed()) });
  await expect(proveWith(spoil)).resolves.toEqual({ lateStart: false });
});

test("a model whose steering does nothing is refused", async () => {
  await expect(proveWith((run) => ({ ...run, shifts: [] }))).rejects.toThrow(/could not be proved .* not α·v/);
});

test("a model whose steering reaches a neighbour is refused", async () => {
  const leak = (run, runs) => (run.shifts.length > 0 ? run : { ...run, shifts: runs[1]?.shifts ?? [] });
  await expect(proveWith(leak)).rejects.toThrow("changed its neighbour");
});

test("a model whose graph lacks a block's output is refused", async () => {
  await expect(proveWith((run) => run, { ...loaded.facts, layerCount: 5 })).rejects.toThrow(
    "output of block 4 0 times",
  );
});

test.for([
  ["bias", ({ lowRank }) => ({ lowRank: lowRank && { ...lowRank, bias: [0, 0] } }), "what a low-rank edit gives"],
  ["ReLU", ({ lowRank }) => ({ lowRank: lowRank && { ...lowRank, relu: false } }), "what a ReLU edit gives"],
  ["kept norm", () => ({ keepNorm: false }), "with the norm kept"],
])("an engine that ignores the %s is refused", async ([, change, message]) => {
  const spoil = (shift) => ({ ...shift, ...change(shift) });
  await expect(proveWith((run) => ({ ...run, shifts: run.shifts.map(spoil) }))).rejects.toThrow(message);
});

test("a fault that only a step of 64 rows has is found, in whole steps and in late ones", async () => {
  const isLarge = (runs) => runs.flatMap(({ tokens }) => tokens).length >= 64;
  await expect(proveWith((run, runs) => (isLarge(runs) ? { ...run, shifts: [] } : run))).rejects.toThrow("not α·v");
  const spoilLate = (run, runs) => (isLarge(runs) && run.entry ? { ...run, shifts: [] } : run);
  await expect(proveWith(spoilLate)).resolves.toEqual({ lateStart: false });
});

test("a late step that fails outright is switched off too", async () => {
  await expect(proveWith((run) => ({ ...run, entry: run.entry && [] }))).resolves.toEqual({ lateStart: false });
});

test("the prebuilt code, whose sums depend on the batch, fails the proof of the same bits", async () => {
  const real = { limits: loaded.limits, run: (step) => engine.step(step) };
  expect(await (await proveTap(real, loaded.facts, [11, 12, 13, 14])).proveSameBits()).toBe(false);
});
