import { readFileSync } from "node:fs";
import { beforeEach, expect, test } from "vitest";
import { floatsToBytes } from "../../proto/float32.js";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { IS_FULL, show } from "../lab/scale.js";
import { capture, generate, score } from "../support/calls.js";
import { descendants } from "../support/processes.js";
import { useEmptyCache } from "./scratch.js";
import { checkpointFiles, type Tensors, TINY, tensor } from "./tiny-checkpoint.js";
import { serve, tokenPrompt, VECTORS } from "./transformers-parity.js";

beforeEach(() => void useEmptyCache());

const { tail } = TINY.steering;
const steered = (layer: number, alpha: number) => [{ vector: 0, layer, alpha, region: Region.REGION_RESPONSE }];

/** No two of these start alike. */
function otherPrompt(length: number) {
  const { tokenized } = tokenPrompt(length);
  return { tokenized: { ...tokenized, tokens: tokenized.tokens.map((token) => (token + length) % 300) } };
}

async function tokenLogProbs(client, prompts) {
  const conditions = [{}, { steering: steered(0, 4) }];
  const request = { prompts, conditions, vectors: VECTORS.map(floatsToBytes), continuation: { firstToken: 4 } };
  const all = [];
  for await (const { promptIndex, scores } of client.score(request)) {
    all[promptIndex] = scores.flatMap(({ tokens }) => tokens.map(({ logProb }) => logProb));
  }
  return all.flat();
}

test.each(["qwen3.5", "lfm2", "mamba"])(
  "on %s, calls of every kind give together what they give alone",
  async (name) => {
    const { client } = await serve(checkpointFiles(name), { stepRows: 24 });
    const conditions = [
      {},
      ...[0, 1, 2].flatMap((layer) => [-4, 4].map((alpha) => ({ steering: steered(layer, alpha) }))),
    ];
    const calls = [9, 17, 30].flatMap((length) => [
      async () => (await score(client, [otherPrompt(length)], conditions, VECTORS)).flat().flatMap(({ p }) => p),
      async () =>
        (await capture(client, { prompts: [otherPrompt(length + 1)], layers: [0] })).flat(2).flatMap((row) => [...row]),
      () => tokenLogProbs(client, [otherPrompt(length + 2)]),
      async () => {
        const request = { prompt: otherPrompt(length + 3), steering: steered(1, 4), vectors: VECTORS, maxTokens: 6 };
        return (await generate(client, request)).tokens;
      },
    ]);
    const together = await Promise.all(calls.map((call) => call()));
    for (const [index, call] of calls.entries()) {
      expect(together[index].length).toBeGreaterThan(0);
      expect(together[index]).toEqual((await call()).map((value) => expect.closeTo(value, 2)));
    }
  },
);

test("a capture at a low block leaves the states in the cache as they were", async () => {
  const { client } = await serve(checkpointFiles("qwen3.5"));
  const conditions = [-4, 4].map((alpha) => ({ steering: steered(1, alpha) }));
  // The middle one has no trunk to keep. It leaves a gap between the others' states, which llama.cpp later closes.
  const prompts = [otherPrompt(6), { tokenized: { ...otherPrompt(5).tokenized, responseStart: 0 } }, otherPrompt(10)];
  const sweep = async () => (await score(client, prompts, conditions, VECTORS)).flat().flatMap(({ p }) => p);
  const before = await sweep();
  const others = [1, 2, 3, 4, 5, 6, 7, 8].map((token) => ({ tokenized: { tokens: [token, 9, 9], responseStart: 0 } }));
  await capture(client, { prompts: others, layers: [0] });
  const after = await sweep();
  expect(after).toEqual(before.map((value) => expect.closeTo(value, 3)));
});

/** A narrow model with the 24 recurrent blocks of Qwen3.5-9B, and their state of 50 MB. */
function withRealState() {
  const [depth, keys, values] = [32, 2048, 4096];
  const config = {
    ...{ num_hidden_layers: depth, full_attention_interval: 4, linear_num_key_heads: 16, linear_num_value_heads: 32 },
    ...{ linear_key_head_dim: 128, linear_value_head_dim: 128 },
  };
  const shapes = {
    ...{ A_log: [32], dt_bias: [32], "in_proj_a.weight": [32, 64], "in_proj_b.weight": [32, 64], "norm.weight": [128] },
    ...{ "in_proj_qkv.weight": [2 * keys + values, 64], "conv1d.weight": [2 * keys + values, 1, 4] },
    ...{ "in_proj_z.weight": [values, 64], "out_proj.weight": [64, values] },
  };
  const edit = (tensors: Tensors) => {
    for (const [name, shape] of Object.entries(shapes))
      tensors[`model.layers.0.linear_attn.${name}`] = tensor(name, shape);
    const blocks = [0, 1].map((layer) => Object.entries(tensors).filter(([name]) => name.includes(`layers.${layer}.`)));
    for (const name of Object.keys(tensors)) if (name.includes("layers.")) delete tensors[name];
    for (let layer = 0; layer < depth; layer++) {
      for (const [name, each] of blocks[layer % 4 === 3 ? 1 : 0]) tensors[name.replace(/\.\d\./, `.${layer}.`)] = each;
    }
  };
  return checkpointFiles("qwen3.5", { config, edit });
}

function peakMegabytesOfEngine() {
  const pid = descendants(process.pid).find((one) =>
    readFileSync(`/proc/${one}/cmdline`, "utf8").includes("engine-main"),
  );
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

async function expectEachTrunkOnce(client) {
  const conditions = Array.from({ length: 49 }, (_, index) => ({ steering: steered(index % 4, 1 + index) }));
  const lengths = [14, 23, 8];
  const request = { prompts: lengths.map(otherPrompt), conditions, vectors: VECTORS.map(floatsToBytes) };
  const costs = [];
  for await (const { promptIndex, decodedTokens, scores } of client.score(request)) {
    costs[promptIndex] = decodedTokens;
    expect(new Set(scores.map(({ logProbs }) => logProbs[0])).size).toBe(49);
  }
  expect(costs).toEqual(lengths.map((length) => length - tail + 49 * tail));
}

test("a sweep of 49 conditions decodes each trunk once, also with room for only 12 states", async () => {
  await expectEachTrunkOnce((await serve(checkpointFiles("qwen3.5"), { stepRows: 12 })).client);
});

test.runIf(IS_FULL && process.platform === "linux")("with states of 50 MB it stays within 1.5 GiB", async () => {
  await expectEachTrunkOnce((await serve(withRealState(), { device: "cpu" })).client);
  show(`the engine's peak was ${Math.round(peakMegabytesOfEngine())} MiB`);
  expect(peakMegabytesOfEngine()).toBeLessThan(1.5 * 1024);
});
