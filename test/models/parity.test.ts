import { Status } from "nice-grpc";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Precision } from "../../server/models/prepare-model.js";
import { startTestServer } from "../support/test-server.js";
import { ggufWithVocabulary } from "../text/gguf-with-vocabulary.js";
import { type Files, folderWith, useEmptyCache } from "./scratch.js";
import { checkpointFiles, DEPTH, seeded, TINY } from "./tiny-checkpoint.js";

const { layer, alpha, tail } = TINY.steering;
const tokenized = (tokens: number[]) => ({
  tokenized: { tokens, responseStart: tokens.length - tail, labelTokens: TINY.labels },
});

beforeEach(() => void useEmptyCache());

async function serve(files: Files, precision?: Precision) {
  const server = await startTestServer({ model: folderWith(files), precision, threads: 1 });
  onTestFinished(server.stop);
  return server.client;
}

/** Unsteered, then steered. */
async function score(client, prompt = tokenized(TINY.tokens)) {
  const residualLayers = [DEPTH - 1];
  const conditions = [
    { residualLayers },
    { residualLayers, steering: [{ vector: 0, layer, alpha, region: Region.REGION_RESPONSE }] },
  ];
  const vectors = [new Uint8Array(seeded("vector", [64]).buffer)];
  for await (const { scores } of client.score({ prompts: [prompt], conditions, vectors })) return scores;
}

/** The largest gap in a log-probability, and in the last block's residual as a share of its length. */
function gaps(scores, { unsteered, steered }) {
  const each = [unsteered, steered].map(({ logProbs, lastResidual }, index) => {
    const residual = new Float32Array(Uint8Array.from(scores[index].residuals[0]).buffer);
    return {
      logProb: Math.max(...logProbs.map((value, label) => Math.abs(value - scores[index].logProbs[label]))),
      residual: Math.hypot(...lastResidual.map((value, at) => value - residual[at])) / Math.hypot(...lastResidual),
    };
  });
  return {
    logProb: Math.max(...each.map((gap) => gap.logProb)),
    residual: Math.max(...each.map((gap) => gap.residual)),
  };
}

// Even with f32 weights, llama.cpp keeps keys and values, and computes GELU, in f16.
test.each(Object.keys(TINY.models))("%s scores and steers as in Transformers", async (model) => {
  const gap = gaps(await score(await serve(checkpointFiles(model), "f32")), TINY.models[model]);
  expect(gap.logProb).toBeLessThan(0.03);
  expect(gap.residual).toBeLessThan(0.01);
});

test.each(Object.keys(TINY.models))("%s scores the same when steered rows skip the lower blocks", async (name) => {
  const model = folderWith(checkpointFiles(name));
  const steered = (alpha) => ({ steering: [{ vector: 0, layer: 1, alpha, region: Region.REGION_RESPONSE }] });
  const request = {
    // One within the sliding windows, and one past them.
    prompts: [6, TINY.tokens.length].map((length) => tokenized(TINY.tokens.slice(0, length))),
    conditions: [{}, ...[-2, -1, 1, 2].map((times) => steered(times * alpha))],
    vectors: [new Uint8Array(seeded("vector", [64]).buffer)],
  };
  const sweep = async (lateStart) => {
    const server = await startTestServer({ model, precision: "f32", threads: 1, lateStart });
    onTestFinished(server.stop);
    const logProbs = [];
    for await (const { promptIndex, scores } of server.client.score(request)) {
      logProbs[promptIndex] = scores.flatMap((score) => score.logProbs);
    }
    return { logProbs: logProbs.flat(), lateRows: (await server.metrics()).late_tokens_total };
  };
  const [late, whole] = [await sweep(true), await sweep(false)];
  expect([late.lateRows > 0, whole.lateRows]).toEqual([true, 0]);
  expect(late.logProbs).toEqual(whole.logProbs.map((value) => expect.closeTo(value, 1.7)));
});

test.each([
  ["f16", 0.02],
  ["bf16", 0.1],
] as const)("a sharded bf16 checkpoint in %s stays within %d", async (precision, tolerance) => {
  const client = await serve(checkpointFiles("llama 3", { dtype: "BF16", shards: 3 }), precision);
  expect(gaps(await score(client), TINY.models["llama 3"]).logProb).toBeLessThan(tolerance);
  expect((await client.getInfo({})).precision).toBe(precision);
});

test.each([
  ["llama", { rope_theta: 5000 }],
  ["llama 3", { rope_scaling: null }],
  ["gemma 2", { sliding_window: 9 }],
  ["gemma 3", { rope_local_base_freq: 30 }],
])("the comparison notices %s with %j", async (model, config) => {
  const gap = gaps(await score(await serve(checkpointFiles(model, { config }), "f32")), TINY.models[model]);
  expect(gap.residual).toBeGreaterThan(0.1);
});

test.each([
  ["mistral", { sliding_window: 39 }],
  ["qwen2", { sliding_window: 39, use_sliding_window: true, max_window_layers: 1 }],
])("%s refuses a prompt beyond a window that llama.cpp would not apply", async (model, config) => {
  const client = await serve(checkpointFiles(model, { config }));
  expect((await client.getInfo({})).limits?.promptTokens).toBe(39);
  await expect(score(client)).rejects.toMatchObject({ code: Status.INVALID_ARGUMENT });
});

test("a GGUF with its own vocabulary scores text as its checkpoint does", async () => {
  const prompt = { text: { user: "Is the kettle on?", prefill: " (", labels: ["A", "B"] } };
  const fromGguf = await score(await serve({ "tiny.gguf": await ggufWithVocabulary("Llama 3") }), prompt);
  const fromCheckpoint = await score(await serve(checkpointFiles("llama"), "f32"), prompt);
  expect(fromGguf.map(({ logProbs }) => logProbs)).toEqual(fromCheckpoint.map(({ logProbs }) => logProbs));
});
