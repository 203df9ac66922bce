import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Status } from "nice-grpc";
import { beforeEach, expect, test } from "vitest";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { score, textPrompt } from "../support/calls.js";
import { ggufWithVocabulary, withVocabulary } from "../text/gguf-with-vocabulary.js";
import { folderWith, useEmptyCache } from "./scratch.js";
import { adapterFiles, CHECKPOINTS, checkpointFiles, TINY } from "./tiny-checkpoint.js";
import { batchGap, generateLike, promptGaps, serve, tokenPrompt, VECTORS } from "./transformers-parity.js";

beforeEach(() => void useEmptyCache());

// Even with f32 weights, llama.cpp keeps keys and values, and computes GELU, in f16.
async function expectParity({ client, metrics }, expected, annotate, startsLate = true) {
  const [batch, { logProb, residual }] = [await batchGap(client, expected), await promptGaps(client, expected)];
  await annotate(`log-probability ${Math.max(batch, logProb).toFixed(3)}, residual ${(100 * residual).toFixed(1)}%`);
  expect(Math.max(batch, logProb)).toBeLessThan(0.03);
  expect(residual).toBeLessThan(0.01);
  expect(await generateLike(client, expected)).toEqual(expected.generated);
  expect((await metrics()).late_tokens_total > 0).toBe(startsLate);
}

async function expectSameWithoutLateStart(lateServer, name: string) {
  const steered = (alpha) => ({ steering: [{ vector: 0, layer: 1, alpha, region: Region.REGION_RESPONSE }] });
  // One prompt is within the sliding windows, and one is past them.
  const prompts = [6, TINY.tokens.length].map(tokenPrompt);
  const conditions = [{}, ...[-2, -1, 1, 2].map((times) => steered(times * TINY.steering.alpha))];
  const sweep = async ({ client, metrics }) => {
    const before = (await metrics()).late_tokens_total;
    const logProbs = (await score(client, prompts, conditions, VECTORS)).flat().flatMap(({ p }) => p.map(Math.log));
    return { logProbs, lateRows: (await metrics()).late_tokens_total - before };
  };
  const [late, whole] = [
    await sweep(lateServer),
    await sweep(await serve(checkpointFiles(name), { lateStart: false })),
  ];
  expect([late.lateRows > 0, whole.lateRows]).toEqual([true, 0]);
  expect(late.logProbs).toEqual(whole.logProbs.map((value) => expect.closeTo(value, 1.7)));
}

test.for(Object.keys(CHECKPOINTS))("%s scores, steers and generates as in Transformers", async (name, { annotate }) => {
  const server = await serve(checkpointFiles(name));
  await expectParity(server, CHECKPOINTS[name], annotate, !(name in TINY.hybrids));
  if (["llama", "gemma 3", "gpt2"].includes(name)) await expectSameWithoutLateStart(server, name);
});

// Opt-in: test/oracles/hybrid_ggufs.py fills the folder.
const GGUFS = process.env.FAITHSTEER_GGUFS;
for (const file of GGUFS ? readdirSync(GGUFS).filter((name) => name.endsWith(".gguf")) : []) {
  test(`${file} from llama.cpp's converter does so too`, async ({ annotate }) => {
    const [gguf, expected] = [file, file.replace(/gguf$/, "json")].map((name) => readFileSync(join(GGUFS, name)));
    const server = await serve({ [file]: withVocabulary(gguf, "Llama 3") }, { precision: undefined });
    await expectParity(server, JSON.parse(expected.toString()), annotate, false);
  });
}

test.for(Object.keys(TINY.adapters))("an adapter, %s, does so as in PEFT", async (name, { annotate }) => {
  const base = folderWith(checkpointFiles(TINY.adapters[name].base));
  await expectParity(await serve(adapterFiles(name, base)), TINY.adapters[name], annotate);
});

test.each([
  ["f16", 0.02],
  ["bf16", 0.1],
] as const)("a sharded bf16 checkpoint in %s stays within %d", async (precision, tolerance) => {
  const { client } = await serve(checkpointFiles("llama 3", { dtype: "BF16", shards: 3 }), { precision });
  expect((await promptGaps(client, TINY.models["llama 3"])).logProb).toBeLessThan(tolerance);
  expect((await client.getInfo({})).precision).toBe(precision);
});

test.each([
  ["llama", { rope_theta: 5000 }],
  ["llama 3", { rope_scaling: null }],
  ["gemma 2", { sliding_window: 9 }],
  ["gemma 3", { rope_local_base_freq: 30 }],
])("the comparison notices %s with %j", async (model, config) => {
  const { client } = await serve(checkpointFiles(model, { config }));
  expect((await promptGaps(client, TINY.models[model])).residual).toBeGreaterThan(0.1);
});

test.each([
  ["mistral", { sliding_window: 39 }],
  ["qwen2", { sliding_window: 39, use_sliding_window: true, max_window_layers: 1 }],
])("%s refuses a prompt beyond a window that llama.cpp would not apply", async (model, config) => {
  const { client } = await serve(checkpointFiles(model, { config }));
  expect((await client.getInfo({})).limits?.promptTokens).toBe(39);
  await expect(score(client, [tokenPrompt()], [{}])).rejects.toMatchObject({ code: Status.INVALID_ARGUMENT });
});

test("a GGUF from elsewhere also ends its context at a window that llama.cpp would not apply", async () => {
  const gguf = await ggufWithVocabulary("Llama 3", { "llama.attention.sliding_window": 39 });
  const { client } = await serve({ "tiny.gguf": gguf }, { precision: undefined });
  expect((await client.getInfo({})).limits?.promptTokens).toBe(39);
});

test("LongRoPE has its short factors, unless --context asks for more, which is warned of", async () => {
  const [short, long] = [
    await serve(checkpointFiles("phi 4 mini")),
    await serve(checkpointFiles("phi 4 mini"), { context: 49 }),
  ];
  const [shortInfo, longInfo] = [await short.client.getInfo({}), await long.client.getInfo({})];
  expect([shortInfo.limits?.promptTokens, shortInfo.warnings]).toEqual([48, []]);
  expect(longInfo.warnings).toEqual([expect.stringContaining("--context is over 48")]);
  expect(longInfo.fingerprint).not.toBe(shortInfo.fingerprint);
  expect((await promptGaps(long.client, TINY.models["phi 4 mini"])).residual).toBeGreaterThan(0.1);
});

test("a GGUF with its own vocabulary scores text as its checkpoint does", async () => {
  const scoreOn = ({ client }) => score(client, [textPrompt("Is the kettle on?")], [{}]);
  const fromGguf = await scoreOn(
    await serve({ "tiny.gguf": await ggufWithVocabulary("Llama 3") }, { precision: undefined }),
  );
  expect(fromGguf).toEqual(await scoreOn(await serve(checkpointFiles("llama"))));
});
