import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { norm, randomDirection } from "../../client/base/algebra.js";
import { calibrate, evaluate, extract, loadVector, readDataset, run, Study } from "../../client/index.js";
import { keyOf, steer } from "../../client/interventions/intervention.js";
import { toWire } from "../../client/interventions/to-wire.js";
import { randomControls } from "../../client/protocol/candidate.js";
import { choiceItem, readLabels } from "../../client/readouts/choice/read-choices.js";
import { Sender } from "../../client/scoring/sender.js";
import { encodeControlVector } from "../../client/vectors/files/gguf.js";
import { joinLayers } from "../../client/vectors/layers.js";

import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { score, textPrompt } from "../support/calls.js";
import { beyondSkew, pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
const data = (name: string, rows) => readDataset(scratch.writeLines(`${name}.jsonl`, rows));
const direction = (layer: number, length: number) => ({
  layer,
  values: randomDirection(TINY_WIDTH, "test", layer).map((value) => value * length),
});
const lone = (method: string, ...parts) => ({ task: "*", method, ...joinLayers(parts) });
// Two ways of batching round differently.
const near = (figures: number[]) => figures.map((figure) => expect.closeTo(figure, 2));
let folders = 0;

async function open(settings = {}, options = {}) {
  const study = await Study.open({
    servers: [server.address],
    out: scratch.path(`run-${folders++}`),
    tasks: [{ name: "mine", data: await data("mine", pairRows(25)) }],
    settings: { stressors: [], controls: "none", ...settings },
    ...options,
  });
  onTestFinished(() => study.close());
  return study;
}

test("our own vector, stored at another length, gets the same curve with α in its stored units", async () => {
  const study = await open({ methods: ["caa"], layer: 1 });
  const [ours] = await calibrate(study, await extract(study));
  const record = await run(study, [lone("theirs", { layer: 1, values: ours.values.map((value) => value / 50) })]);
  const [{ calibration, alpha, trust }] = record.results;
  expect(calibration.curve.map((point) => point.alpha)).toEqual(
    near(ours.calibration.curve.map((point) => 50 * point.alpha)),
  );
  expect(calibration.curve.map(({ apc }) => apc)).toEqual(near(ours.calibration.curve.map(({ apc }) => apc)));
  expect([alpha, trust.dose]).toEqual(near([50 * ours.alpha, Math.abs(ours.alpha)]));
});

test("a control vector steers all its layers at all positions, as the same messages sent by hand do", async () => {
  const parts = [direction(0, 0.3), direction(2, 2)];
  const vector = await loadVector(scratch.write("theirs.gguf", await encodeControlVector(parts, {})));
  const study = await open({ alpha: 1.5, stressors: ["few-shot"] });
  const { results, warnings } = await run(study, [
    vector,
    ...parts.map((part) => ({ ...lone(`${part.layer}`, part), positions: "all" })),
  ]);
  const [both, first, last] = results;
  expect(both).toMatchObject({ method: "theirs", layer: 0, layers: [0, 2], alpha: 1.5, positions: "all" });

  expect(beyondSkew(warnings)).toEqual([expect.stringContaining("direction.0 is added to block 0's output")]);
  expect(Object.keys(both.notApplicable)).toEqual(["few-shot"]);

  const items = study.design.tasks[0].readouts[0].splits().test;
  const steering = parts.map(({ layer }, index) => ({ vector: index, layer, alpha: 1.5, region: Region.REGION_ALL }));
  const prompts = items.map(({ user }) => textPrompt(user));
  const byHand = await score(
    server.client,
    prompts,
    [{ steering }],
    parts.map(({ values }) => values),
  );
  expect(both.steered.p).toEqual(near(byHand.map(([{ p }], index) => p[items[index].target])));
  for (const alone of [first, last]) expect(both.steered.p).not.toEqual(near(alone.steered.p));
  expect(both.trust.dose).toBeCloseTo(Math.hypot(first.trust.dose, last.trust.dose), 9);
  expect(readFileSync(`${study.out}/scores.jsonl`, "utf8")).toMatch(/"[\w-]{16} 0,2 1.5 all labels"/);
});

test("one layer keeps its key, other layers get another, and a vector travels once", () => {
  const values = Float32Array.of(1, 2);
  const at = (place, alpha = 0.5) => steer({ values, layer: 1, ...place }, alpha, "all");
  expect(keyOf(at({}))).toMatch(/^[\w-]{16} 1 0.5 all$/);
  expect(new Set([{}, { layers: [1, 2] }, { layers: [1, 3] }].map((place) => keyOf(at(place)))).size).toBe(3);
  const { vectors, steerings } = toWire([at({ layers: [1, 3] }), at({ layers: [1, 3] }, 2)], 4);
  expect(vectors).toHaveLength(2);
  expect(steerings[1]).toMatchObject([
    { vector: 0, layer: 1, alpha: 2 },
    { vector: 1, layer: 3, alpha: 2 },
  ]);
});

test("a random control pushes each layer as hard as the vector does", () => {
  const vector = lone("theirs", direction(0, 3), direction(2, 4));
  const controls = randomControls(steer(vector, -2, "all"), 0);
  expect(controls).toHaveLength(19);
  for (const { values, layers, alpha } of controls.map(({ edits }) => edits[0])) {
    expect(layers).toEqual([0, 2]);
    expect([values.slice(0, TINY_WIDTH), values.slice(TINY_WIDTH)].map((part) => alpha * norm(part))).toEqual(
      near([6, 8]),
    );
  }
});

test("FOS of several layers is a cosine over all of them, in calls that keep to the server's limits", async () => {
  const benchmarks = [{ name: "quiz", parts: [await data("quiz", pairRows(1, 100))] }];
  const study = await open({ alpha: 0.1, diagnostics: true }, { benchmarks });
  const calls = vi.spyOn(Sender.prototype, "fetch");
  onTestFinished(() => calls.mockRestore());
  study.model.limits.steerings = 100;

  // The margin's gradient at both layers, one value at a time.
  const place = { layer: 1, layers: [1, 2] };
  const axes = Array.from({ length: 2 * TINY_WIDTH }, (_, axis) =>
    new Float32Array(2 * TINY_WIDTH).fill(1, axis, axis + 1),
  );
  const nudges = axes.map((values) => [0.02, -0.02].map((alpha) => steer({ ...place, values }, alpha, "last")));
  const trial = { phase: "gradient", items: benchmarks[0].parts[0].items.map(choiceItem), draws: nudges.flat() };
  const read = await study.perform((lab) => readLabels(lab, trial, ["labels"]));
  const margins = read.map((values) => values("labels")[0]).map(([target, other]) => target - other);
  const gradient = Float32Array.from(axes, (_, axis) => margins[2 * axis] - margins[2 * axis + 1]);
  const [low, high] = [gradient.slice(0, TINY_WIDTH), gradient.slice(TINY_WIDTH)];
  const opposed = joinLayers([
    { layer: 1, values: low.map((value) => value / norm(low) ** 2) },
    { layer: 2, values: high.map((value) => -value / norm(high) ** 2) },
  ]);

  const [along, across] = (
    await evaluate(study, [
      { task: "mine", method: "along", ...place, values: gradient },
      {
        task: "mine",
        method: "across",
        ...opposed,
        values: opposed.values.map((value) => value / norm(opposed.values)),
      },
    ])
  ).map(({ diagnostics }) => diagnostics.clean.fos);
  expect(along.value).toBeGreaterThan(1 - 3 * along.standardError);
  expect(across.value).toBeLessThan(0.02);
  expect(along.random).toBeCloseTo(1 / Math.sqrt(2 * TINY_WIDTH), 9);
  const sent = calls.mock.calls.map(([, { conditions }]) => conditions.map(({ intervention }) => intervention));
  expect(Math.max(...sent.map((some) => toWire(some, 3).steerings.flat().length))).toBe(100);
});

test("a vector with no task is judged on each, and remembers the items that chose its α", async () => {
  const tasks = [
    { name: "a", data: await data("a", pairRows(25)) },
    { name: "b", data: await data("b", pairRows(25, 200)) },
  ];
  const [a, b] = await calibrate(await open({ pool: true }, { tasks }), [lone("theirs", direction(1, 1))]);
  expect([a.task, b.task, a.alpha]).toEqual(["a", "b", b.alpha]);
  const { results } = await run(await open({}, { tasks: [{ name: "a", test: tasks[0].data }] }), [a]);
  expect(results[0].flags.find(({ code }) => code === "leaked-items").message).toContain(
    "4 test items helped to choose α",
  );
});

test.each([
  [[lone("v", direction(1, 1), direction(3, 1))], "the layer must be from 0 to 2, got 1, 3"],
  [
    [lone("v", { layer: 1, values: Float32Array.of(1) }, { layer: 2, values: Float32Array.of(1) })],
    "must have 64 values for tiny, got 1",
  ],
  [[lone("v", direction(1, 0))], "length must be finite and above 0, got 0"],
])("misfit %# is refused before anything is decoded", async (vectors, message) => {
  const study = await open();
  await expect(run(study, vectors)).rejects.toThrow(message);
  expect(study.progress.done).toBe(0);
});
