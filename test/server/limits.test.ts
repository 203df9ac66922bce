import { Status } from "nice-grpc";
import { describe, expect, test } from "vitest";
import { randomDirection } from "../../client/base/algebra.js";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { capture, score, textPrompt } from "../support/calls.js";
import { TINY_WIDTH, tinyModel, tinyServer } from "../support/tiny-server.js";

const CONTEXT = 300;
const VECTOR = randomDirection(TINY_WIDTH, 0);
const tokens = (length: number, first = 0) => Array.from({ length }, (_, i) => 10 + ((first + 7 * i) % 100));
const prompt = (tokens: number[], changes = {}) => ({
  tokenized: { tokens, responseStart: Math.max(0, tokens.length - 2), labelTokens: [20, 21], ...changes },
});
const steer = (changes = {}) => ({
  steering: [{ vector: 0, layer: 1, alpha: 3, region: Region.REGION_RESPONSE, ...changes }],
});
const firstP = (all) => all.flat().map(({ p }) => p[0]);
const near = (values: number[]) => values.map((value) => expect.closeTo(value, 2));

const CRAMPED = { context: CONTEXT, stepRows: 8, planAhead: true };
const llama = tinyModel();
const crampedLlama = tinyServer(CRAMPED, llama);

describe("a bad request gets INVALID_ARGUMENT with field, bound and value", () => {
  const server = crampedLlama;
  const valid = { prompts: [prompt(tokens(5))], conditions: [steer()], vectors: [VECTOR] };

  test.each([
    [{ vectors: [new Float32Array(63)] }, /^vectors\[0\]: must have 64 float32 values .* got 63$/],
    [{ vectors: [VECTOR.with(5, Number.NaN)] }, /^vectors\[0\]\[5\]: must be finite, got NaN$/],
    [{ vectors: [VECTOR.with(5, 3e38)] }, /^conditions\[0\].steering\[0\].alpha: .* at most 1000000000, got 9.*e\+38/],
    [{ vectors: [] }, /steering\[0\].vector: must be below 0, .* got 0$/],
    [{ conditions: [{}, steer({ layer: 3 })] }, /^conditions\[1\].steering\[0\].layer: must be from 0 to 2, got 3$/],
    [{ conditions: [steer({ alpha: Infinity })] }, /alpha: must be finite, got Infinity$/],
    [{ conditions: [steer({ region: undefined })] }, /positions: must be one of/],
    [{ conditions: [steer({ region: undefined, firstToken: -6 })] }, /first_token: must be from -5 to 4, got -6$/],
    [{ conditions: [{ residualLayers: [7] }] }, /residual_layers\[0\]: must be from 0 to 2, got 7$/],
    [{ conditions: [] }, /^conditions: must have from 1 to 512 entries, got 0$/],
    [{ prompts: [prompt(tokens(CONTEXT + 1))] }, /^prompts\[0\]: must have from 1 to 300 tokens .* got 301$/],
    [{ prompts: [textPrompt("word ".repeat(1e6))] }, /^prompts\[0\].text: must have at most 9600 characters/],
    [{ prompts: [prompt([1, 99_999])] }, /tokens\[1\]: must be from 0 to \d+, got 99999$/],
    [{ prompts: [prompt(tokens(5), { responseStart: 5 })] }, /response_start: must be from 0 to 4, got 5$/],
    [{ prompts: [prompt(tokens(5), { labelTokens: [4, 4] })] }, /label_tokens: must all differ/],
    [{ prompts: [{ text: { user: "?", prefill: " (", labels: ["A", "Zq9"] } }] }, /^prompts\[0\].text: .*last token/],
    [{ prompts: [{}] }, /^prompts\[0\]: must have one of text and tokenized, got neither$/],
  ])("case %#", async (change, details) => {
    const { prompts, conditions, vectors } = { ...valid, ...change };
    await expect(score(server.client, prompts, conditions, vectors)).rejects.toMatchObject({
      code: Status.INVALID_ARGUMENT,
      details: expect.stringMatching(details),
    });
  });

  test("a cache group's name is bounded", async () => {
    const responses = server.client.score({ prompts: valid.prompts, conditions: [{}], cacheGroup: "x".repeat(201) });
    await expect(responses[Symbol.asyncIterator]().next()).rejects.toThrow(/cache_group: .* 200 characters, got 201/);
  });

  test("a capture's label counts towards the context", async () => {
    const prompts = [prompt(tokens(CONTEXT))];
    await expect(capture(server.client, { prompts, layers: [1] })).rejects.toThrow(/1 to 300 tokens .* got 301/);
  });
});

describe.each(["llama", "gemma 2"])("%s, with little room", (family) => {
  const model = family === "llama" ? llama : tinyModel(family);
  const roomy = tinyServer({ stepRows: 512 }, model);
  const cramped = family === "llama" ? crampedLlama : tinyServer(CRAMPED, model);

  test("prompts that fill the context score as they do in one step", async () => {
    const prompts = [tokens(CONTEXT), [...tokens(100), ...tokens(200, 3)], tokens(40)].map((some) => prompt(some));
    const conditions = [
      {},
      steer(),
      steer({ region: Region.REGION_ALL }),
      steer({ region: undefined, firstToken: 20 }),
    ];
    const inOneStep = [];
    for (const one of prompts)
      for (const condition of conditions) inOneStep.push(...(await score(roomy.client, [one], [condition], [VECTOR])));
    expect(firstP(await score(cramped.client, prompts, conditions, [VECTOR]))).toEqual(near(firstP(inOneStep)));
  });

  test("more conditions than sequences span steps", async () => {
    const conditions = Array.from({ length: 400 }, (_, i) => steer({ alpha: i / 50 }));
    const [wide, narrow] = await Promise.all(
      [roomy, cramped].map(({ client }) => score(client, [prompt(tokens(30))], conditions, [VECTOR])),
    );
    expect(firstP(narrow)).toEqual(near(firstP(wide)));
    expect(new Set(firstP(wide)).size).toBeGreaterThan(390);
  });
});

describe("a real NaN in the cache", () => {
  const POISON = 150;
  const edit = (tensors) =>
    tensors["model.embed_tokens.weight"].values.fill(Number.NaN, POISON * TINY_WIDTH, (POISON + 1) * TINY_WIDTH);
  const server = tinyServer({ precision: "f32", stepRows: 32 }, tinyModel("llama", { edit }));

  test("fails its own call, and no call beside it or after it", async () => {
    const healthy = () =>
      score(
        server.client,
        [0, 1, 2].map((first) => prompt(tokens(20, first))),
        [{}, steer()],
        [VECTOR],
      );
    const before = await healthy();
    const poisoned = score(
      server.client,
      [prompt(tokens(9, 5)), prompt([POISON, ...tokens(39)])],
      [{}, steer()],
      [VECTOR],
    );
    const [, beside] = await Promise.all([
      expect(poisoned).rejects.toThrow(/INVALID_ARGUMENT: prompts\[1\]: the model's output must be finite/),
      healthy(),
    ]);
    expect(firstP(beside)).toEqual(near(firstP(before)));
    expect(firstP(await healthy())).toEqual(near(firstP(before)));
  });
});
