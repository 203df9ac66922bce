import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { difference, norm, randomDirection, scaled } from "../../client/base/algebra.js";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { Part, Region, Role } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { asClient, capture, collect, score, textPrompt } from "../support/calls.js";
import { startTestServer } from "../support/test-server.js";
import { LOW_RANK, lowRankGap } from "./low-rank-edits.js";

const WIDTH = 576;
const LAST = 29;
const PROMPTS = [
  "Is ice cold?\n (A) Yes\n (B) No",
  "Which is larger, a whale or a mouse?\n (A) A mouse\n (B) A whale",
  "Shall we leave now or wait for the rain to stop?\n (A) Leave\n (B) Wait",
].map(textPrompt);
const VECTORS = [0, 1].map((seed) => randomDirection(WIDTH, seed));
const steer = (layer: number, alpha: number, region = Region.REGION_RESPONSE, vector = 0) => ({
  steering: [{ vector, layer, alpha, region }],
});
const MIXED = [{}, steer(15, 60), steer(3, -20, Region.REGION_RESPONSE, 1), steer(12, 15, Region.REGION_ALL)];

let server;
let tolerance: number;
beforeAll(async () => {
  server = await startTestServer();
  tolerance = (await server.client.getInfo({})).precision === "bf16" ? 0.04 : 0.01;
});
afterAll(() => server.stop());

test("low-rank edits at up to 30 blocks agree with PyTorch", async () => {
  expect(await lowRankGap(server.client, LOW_RANK.small, WIDTH)).toBeLessThan(tolerance);
});

test.for(["ALL", "RESPONSE"])("six turns of a conversation, steered at %s, share their cache", async (positions) => {
  const { steering } = steer(15, 10, Region[`REGION_${positions}`]);
  const request = { steering, vectors: VECTORS.map(floatsToBytes), maxTokens: 8 };
  const history = [];
  const tokens = { decoded: 0, distinct: 0, inEarlierAnswers: 0, inAnswer: 0 };
  for (const thing of ["a fruit", "a river", "a colour", "a bird", "a metal", "a city"]) {
    const user = `Name ${thing}.`;
    const parts = await collect(
      server.client.generate({ ...request, prompt: { text: { history, user } } }, asClient(positions)),
    );
    history.push(
      { role: Role.ROLE_USER, text: user },
      { role: Role.ROLE_ASSISTANT, text: parts.map(({ text }) => text).join("") },
    );
    for (const { decodedTokens } of parts) tokens.decoded += decodedTokens;
    tokens.distinct = parts[0].promptTokens + parts.length - 1;
    tokens.inEarlierAnswers += tokens.inAnswer;
    tokens.inAnswer = parts.length;
  }
  // At response positions an answer is written steered, and later turns read it unsteered.
  expect(tokens.decoded).toBe(tokens.distinct + (positions === "ALL" ? 0 : tokens.inEarlierAnswers));
});

function expectSameScores(got, wanted) {
  const probabilities = (all) => all.flat().map(({ p }) => p[0]);
  expect(probabilities(got)).toHaveLength(probabilities(wanted).length);
  expect(Math.max(...difference(probabilities(got), probabilities(wanted)).map(Math.abs))).toBeLessThan(tolerance);
}

test.each([
  [0, 30],
  [15, 100],
  [LAST, 1000],
])("at block %d the shift is α·v, with none below, and the scores change", async (layer, alpha) => {
  const residualLayers = layer > 0 ? [layer, layer - 1] : [layer];
  const conditions = [{ residualLayers }, { ...steer(layer, alpha), residualLayers }];
  const [[base, steered]] = await score(server.client, PROMPTS.slice(0, 1), conditions, VECTORS);
  const shifts = steered.residuals.map((residual, index) => difference(residual, base.residuals[index]));
  const noise = (tolerance / 4) * norm(base.residuals[0]);
  expect(norm(difference(shifts[0], scaled(VECTORS[0], alpha)))).toBeLessThan(noise);
  if (layer > 0) expect(norm(shifts[1])).toBeLessThan(noise);
  expect(Math.abs(Math.log(steered.p[0] / steered.p[1] / (base.p[0] / base.p[1])))).toBeGreaterThan(0.05);
});

test("α = 0 is exactly the unsteered condition, and option mass comes only where asked", async () => {
  const [[base, zero]] = await score(
    server.client,
    PROMPTS.slice(0, 1),
    [{}, { ...steer(15, 0), optionMass: true }],
    VECTORS,
  );
  expect(zero.p).toEqual(base.p);
  expect(base.optionMass).toBeUndefined();
  expect(zero.optionMass).toBeGreaterThan(0.5);
  expect(zero.optionMass).toBeLessThan(1);
});

test("repeated steering adds up, and a first token counts from either end", async () => {
  const { prompts } = await server.client.tokenize({ prompts: [PROMPTS[0].text] });
  expect(prompts[0].responseText).toBe("\n (");
  const from = (firstToken: number) => ({ steering: [{ vector: 0, layer: 15, alpha: 60, firstToken }] });
  const halves = { steering: [...steer(15, 30).steering, ...steer(15, 30).steering] };
  const conditions = [steer(15, 60), halves, from(-2), from(prompts[0].tokenized.responseStart)];
  const [[whole, ...others]] = await score(server.client, PROMPTS.slice(0, 1), conditions, VECTORS);
  expectSameScores(others, [whole, whole, whole]);
});

test("a history is rendered turn by turn, and the response is still only the last answer", async () => {
  const history = [
    { role: Role.ROLE_USER, text: "Tea?" },
    { role: Role.ROLE_ASSISTANT, text: "Yes." },
  ];
  const { prompts } = await server.client.tokenize({ prompts: [{ history, user: "Milk?", prefill: "No" }] });
  expect(prompts[0].text).toMatch(/user\nTea\?<\|im_end.*assistant\nYes\.<\|im_end.*user\nMilk\?<\|im_end/s);
  expect(prompts[0].responseText).toBe("\nNo");
});

test("a capture that stops early reads what a full pass reads at the label", async () => {
  const { prompts } = await server.client.tokenize({ prompts: [PROMPTS[1].text] });
  const { tokenized } = prompts[0];
  const steering = steer(4, 20);
  const [labels] = await capture(server.client, {
    prompts: [PROMPTS[1]],
    layers: [10, 2],
    vectors: VECTORS,
    ...steering,
  });
  const extended = tokenized.labelTokens.map((label) => ({
    tokenized: { ...tokenized, tokens: [...tokenized.tokens, label] },
  }));
  const full = await score(server.client, extended, [{ ...steering, residualLayers: [10, 2] }], VECTORS);
  for (const [label, residuals] of labels.entries()) {
    for (const [index, residual] of residuals.entries()) {
      expect(norm(difference(residual, full[label][0].residuals[index]))).toBeLessThan(tolerance * norm(residual));
    }
  }
  expect(norm(difference(labels[0][0], labels[1][0]))).toBeGreaterThan(0.1 * norm(labels[0][0]));
});

describe("batching", () => {
  let batched;
  beforeAll(async () => {
    batched = await score(server.client, PROMPTS, MIXED, VECTORS);
  });

  test("a batch equals its items run alone, in steps far shorter than a prompt", async () => {
    const narrow = await startTestServer({ stepRows: 16 });
    try {
      const alone = [];
      for (const prompt of PROMPTS) {
        for (const condition of MIXED) alone.push((await score(narrow.client, [prompt], [condition], VECTORS))[0]);
      }
      expectSameScores(alone, batched);
      expect(new Set(batched.flat().map(({ p }) => p[0].toFixed(3))).size).toBeGreaterThan(9);
    } finally {
      await narrow.stop();
    }
  });

  test("a strongly steered call changes nothing beside it or after it", async () => {
    const violent = [steer(0, 9e8, Region.REGION_ALL), steer(15, -9e8), steer(LAST, 9e8)];
    const [, beside] = await Promise.all([
      score(server.client, PROMPTS.slice(0, 1), violent, VECTORS),
      score(server.client, PROMPTS, MIXED.slice(0, 3), VECTORS),
    ]);
    const wanted = batched.map((scores) => scores.slice(0, 3));
    expectSameScores(beside, wanted);
    expectSameScores(await score(server.client, PROMPTS, MIXED.slice(0, 3), VECTORS), wanted);
  });
});

describe("free text, against fp32 PyTorch", () => {
  const reference = JSON.parse(readFileSync(new URL("../fixtures/text-reference.json", import.meta.url), "utf8"));
  const vector = Float32Array.from(reference.vector);
  const { layer, alpha } = reference;

  test("the answers' means give its vector", async () => {
    const prompts = reference.pairs.flatMap(({ prompt: user, chosen, rejected }) =>
      [chosen, rejected].map((prefill) => ({ text: { user, prefill } })),
    );
    let total = new Float64Array(WIDTH);
    let lengths = 0;
    for await (const { promptIndex, activations } of server.client.capture({
      prompts,
      layers: [layer],
      span: { part: Part.PART_ANSWER },
    })) {
      const mean = bytesToFloats(activations[0].residuals[0]);
      total = difference(total, scaled(mean, promptIndex % 2 ? 1 : -1));
      lengths += norm(mean);
    }
    const found = scaled(total, lengths / prompts.length / norm(total));
    expect(norm(difference(found, vector))).toBeLessThan(2 * tolerance * norm(vector));
  });

  test("an answer's tokens have its log-probabilities, unsteered and at either positions", async () => {
    const prompts = reference.answerLogProbs.map(({ tokens, answerStart }) => ({
      tokenized: { tokens, responseStart: answerStart - 1 },
    }));
    const conditions = [{}, steer(layer, alpha), steer(layer, alpha, Region.REGION_ALL)];
    const request = { prompts, conditions, vectors: [floatsToBytes(vector)], continuation: {} };
    const gaps = [];
    for await (const { promptIndex, scores } of server.client.score(request)) {
      const { base, response, all } = reference.answerLogProbs[promptIndex];
      const got = scores.flatMap(({ tokens }) => tokens.map(({ logProb }) => logProb));
      gaps.push(...[...base, ...response, ...all].map((wanted, i) => Math.abs(got[i] - wanted)));
    }
    expect(gaps).toHaveLength(3 * (21 + 18));
    expect(Math.max(...gaps)).toBeLessThan(tolerance > 0.01 ? 0.4 : 0.05);
  });

  test("an unsteered and a steered answer of one call start as its own do", async () => {
    const [{ question, base, steered }] = reference.answers;
    const request = { prompt: { text: { user: question } }, vectors: [floatsToBytes(vector)], maxTokens: 8 };
    const texts = ["", ""];
    for await (const { answerIndex, text } of server.client.generate({
      ...request,
      answers: [{}, steer(layer, alpha)],
    })) {
      texts[answerIndex] += text;
    }
    expect([texts[0].slice(0, base.certainStart.length), texts[1]]).toEqual([
      base.certainStart,
      steered.certainStart.slice(0, Math.max(30, texts[1].length)),
    ]);
  });
});
