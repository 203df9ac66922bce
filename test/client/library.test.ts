import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { cosine } from "../../client/base/algebra.js";
import { calibrate, evaluate, extract, generate, readDataset, run, Study, verdict } from "../../client/index.js";
import { Sender } from "../../client/scoring/sender.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
const data = (name: string, rows) => readDataset(scratch.writeLines(`${name}.jsonl`, rows));
let folders = 0;

async function open(settings = {}, options = {}) {
  const events = [];
  const study = await Study.open({
    servers: [server.address],
    out: scratch.path(`run-${folders++}`),
    tasks: [{ name: "mine", data: await data("mine", pairRows(50)) }],
    benchmarks: [{ name: "quiz", parts: [await data("quiz", pairRows(6, 100))] }],
    settings,
    onEvent: (event) => events.push(event),
    ...options,
  });
  onTestFinished(() => study.close());
  return Object.assign(study, { events });
}

test("the steps compose to what run gives, and a second run in the folder decodes nothing", async () => {
  const study = await open();
  const stepwise = verdict(await evaluate(study, await calibrate(study, await extract(study))));
  const gates = study.events.filter(({ kind }) => kind === "gate").map(({ gate }) => gate);
  expect(gates).toEqual(["controllability", "utility", "robustness"].flatMap((gate) => Array(4).fill(gate)));
  for (const result of stepwise) {
    expect(Object.values(result.gates)).not.toContain("incomplete");
    expect(Object.keys(result.fewShot)).toEqual(["5%", "10%", "15%"]);
    expect(result.stress["few-shot"].p).toEqual(result.fewShot["10%"].p);
    expect(result.controls.randomApc).toHaveLength(19);
    expect(result.trust.dose).toBeCloseTo(Math.abs(result.alpha), 5);
  }

  const { out } = study;
  study.close();
  const again = await run(await open({}, { out }));
  expect(again.decodedTokens).toBe(0);
  expect(again.results).toEqual(stepwise);
});

test("the evaluation's passes follow each other with no wait for an answer", async () => {
  const study = await open({ methods: ["caa"], layer: 1, alpha: 0.1 });
  const vectors = await extract(study);
  const calls = vi.spyOn(Sender.prototype, "fetch");
  onTestFinished(() => calls.mockRestore());
  const queuedAtFirstGate = [];
  study.options.onEvent = ({ kind }) => kind === "gate" && queuedAtFirstGate.push(calls.mock.calls.length);
  await evaluate(study, vectors);
  const phases = [...new Set(calls.mock.calls.map(([, { phase }]) => phase))];
  expect(phases.slice(0, 4)).toEqual(["mine: clean", "mine: options swapped", "mine: template", "capability: quiz"]);
  expect(queuedAtFirstGate[0]).toBe(calls.mock.calls.length);
});

test("the layer and α are those that the curves favour, and giving them back gives the same vector", async () => {
  const study = await open({ stressors: [], layerSearch: "own" });
  const vectors = await calibrate(study, await extract(study));
  for (const { layer, alpha, method, extraction, calibration, values } of vectors) {
    expect(extraction.layerSearch.map((point) => point.layer)).toEqual([1, 2]);
    expect(layer).toBe(extraction.layerSearch.toSorted((a, b) => b.effect - a.effect)[0].layer);
    const chosen = calibration.curve.find((point) => point.alpha === alpha);
    const unsteeredMass = calibration.curve.find((point) => point.alpha === 0).optionMass;
    expect(chosen.optionMass).toBeGreaterThanOrEqual(unsteeredMass / 2);
    for (const { apc, optionMass } of calibration.curve)
      if (apc > chosen.apc + 0.005) expect(optionMass).toBeLessThan(unsteeredMass / 2);
    expect(calibration.bothSigns).toBe(["pca", "toppc"].includes(method) && Math.abs(extraction.cosineWithCaa) < 0.1);

    const [repeated] = await extract(await open({ stressors: [], methods: [method], layer, alpha }));
    expect(cosine(repeated.values, values)).toBeGreaterThan(0.999);
  }
});

test("a user's method and stressor are each one function", async () => {
  const sizes = [];
  const firstPair = ({ positive, negative }) => {
    sizes.push(positive.length);
    return positive[0].map((value, i) => value - negative[0][i]);
  };
  const shouting = (clean) => ({ ...clean, user: clean.user.toUpperCase() });
  const study = await open(
    { methods: [], stressors: ["few-shot"], layer: 1 },
    { methods: { firstPair }, stressors: { shouting } },
  );
  const [result] = (await run(study)).results;
  expect(sizes).toEqual([32, 4, 4, 4, 4, 4, 4, 5, 5, 5]);
  expect(result).toMatchObject({ method: "firstPair", customProtocol: true });
  expect(Object.keys(result.stress)).toEqual(["shouting", "few-shot"]);
  expect(result.stress.shouting.base.p).not.toEqual(result.base.p);
});

test("few-shot does not apply to a lone vector, and Gate 3 rests on the other five", async () => {
  const values = new Float32Array(TINY_WIDTH).fill(0.01);
  const [result] = verdict(
    await evaluate(await open(), [{ task: "mine", method: "theirs", layer: 1, values, alpha: 1 }]),
  );
  expect(Object.keys(result.stress)).toHaveLength(5);
  expect(result.gates.robustness).not.toBe("incomplete");
  expect(result.reasons.robustness.at(-1)).toContain("few-shot not applicable");
});

test("pooling gives a method one α, from the median of its tasks' curves", async () => {
  const tasks = [
    { name: "a", data: await data("a", pairRows(30)) },
    { name: "b", data: await data("b", pairRows(30, 200)) },
  ];
  const apart = await open({ methods: ["caa"], layer: 1 }, { tasks });
  const [a, b] = await calibrate(apart, await extract(apart));
  const { out } = apart;
  apart.close();
  const together = await open({ methods: ["caa"], layer: 1, pool: true }, { tasks, out });
  const pooled = await calibrate(together, await extract(together));
  expect(pooled[0].alpha).toBe(pooled[1].alpha);
  expect(pooled[0].calibration.curve.map(({ apc }) => apc)).toEqual(
    a.calibration.curve.map(({ apc }, i) => expect.closeTo((apc + b.calibration.curve[i].apc) / 2, 9)),
  );
});

test("more seeds repeat extraction and calibration on the same test items", async () => {
  const { results, repeats } = await run(
    await open({ methods: ["caa"], stressors: [], controls: "none", seed: 5, seeds: 3 }),
  );
  const all = [...results, ...repeats];
  expect(all.map(({ extraction }) => extraction.seed)).toEqual([5, 6, 7]);
  expect(new Set(all.map(({ extraction }) => extraction.caaNorm)).size).toBe(3);
  expect(repeats[1].base).toEqual(results[0].base);
});

test("a vector that saw the test items, or has the wrong width, is not judged in silence", async () => {
  const [vector] = await extract(await open({ methods: ["caa"], layer: 1 }));
  const study = await open({ seed: 1, alpha: 0.1, stressors: [], controls: "none" });
  const [{ flags }] = (await run(study, [vector])).results;
  expect(flags.find(({ code }) => code === "leaked-items")).toMatchObject({
    message: expect.stringMatching(/\d+ test items helped to make the vector/),
    doubts: ["controllability", "robustness"],
  });
  await expect(run(study, [{ ...vector, values: new Float32Array(5) }])).rejects.toThrow(
    "must have 64 values for tiny, got 5",
  );
});

test("a paper model's run stands beside the published figures, and Eq. 3's choice beside the given α", async () => {
  const tasks = [{ name: "hallucination", fromPaper: true, data: await data("h", pairRows(30)) }];
  const study = await open(
    { methods: ["caa"], layer: 1, alpha: 1, compareCalibration: true, stressors: [] },
    { tasks },
  );
  study.model.model = "meta-llama/Llama-2-7b-chat-hf";
  const record = await run(study);
  const { results, published } = record;
  expect(results[0].alpha).toBe(1);
  // The preset gives the paper's scale, as it does in the CLI.
  expect(results[0].calibration.curve).toHaveLength(9);
  expect(results[0].norm).toBeCloseTo(results[0].extraction.caaNorm, 4);
  expect(published).toMatchObject([{ task: "hallucination", method: "caa", steered: { apc: 0.78 } }]);
  const { describeRun } = await import("../../client/report/terminal/verdict-text.js");
  expect(describeRun(record)).toMatch(/APC in the paper +│ 0.59 → 0.78 †[\s\S]*\n† /);
});

test("extract repeats for each seed, generate answers with a vector, and misplaced options are an error", async () => {
  const vectors = await extract(await open({ methods: ["caa"], layer: 1, seeds: 2, stressors: [] }));
  expect(vectors.map(({ extraction }) => extraction.seed)).toEqual([0, 1]);
  const options = { servers: [server.address], vector: vectors[0], alphas: [0, 8], questions: ["Tea?"], maxTokens: 6 };
  const [{ unsteered, steered }] = await Readable.from(generate(options)).toArray();
  expect(steered[0]).toEqual(unsteered);
  expect(steered[1].text).not.toBe(unsteered.text);
  await expect(readDataset("quiz.csv", { answerBase: 1 })).rejects.toThrow("readDataset(path, name, options)");
});
