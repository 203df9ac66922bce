// Operations, spans and several answers, on the real engine through gRPC.
import { Status } from "nice-grpc";
import { describe, expect, test } from "vitest";
import { difference, dot, norm, randomDirection, scaled } from "../../client/base/algebra.js";
import { mean, range } from "../../client/base/numbers.js";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { Operation, Part, Region, Role } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { capture, collect, generate, score } from "../support/calls.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

// Steps far shorter than the work, so that spans and answers are cut.
const server = tinyServer({ precision: "f32", stepRows: 16, context: 200, planAhead: true });
const UNITS = [0, 1].map((seed) => randomDirection(TINY_WIDTH, seed));
const LENGTH = 3;
const VECTORS = [...UNITS.map((unit) => unit.map((value) => LENGTH * value)), new Float32Array(TINY_WIDTH)];
const vectors = VECTORS.map(floatsToBytes);
const LABELS = [20, 21, 22];

const act = (kind: string, alpha: number, { layer = 1, vector = 0, ...more } = {}) => ({
  ...{ vector, layer, alpha },
  ...{ operation: Operation[`OPERATION_${kind}`], region: Region.REGION_RESPONSE, ...more },
});
const EVERYWHERE = range(3).map((layer) => act("ABLATE", 1, { layer, region: Region.REGION_ALL }));
// Neighbours differ in one thing only, which a cache key must tell.
const MIXED = [
  [],
  ...["ADD", "ABLATE", "SET", "CAP"].map((kind) => [act(kind, 1)]),
  ...["ADD", "CAP"].map((kind) => [act(kind, -4)]),
  [act("CAP", 4), act("ADD", 3, { vector: 1 })],
  [act("ADD", -4, { keepNorm: true })],
  [act("ADD", -4, { vector: 1 })],
  [act("ADD", 4, { region: Region.REGION_ALL }), act("SET", 2)],
  [act("SET", 2), act("ADD", 4, { region: Region.REGION_ALL })],
  EVERYWHERE,
];
const tokensOf = (length: number, first: number) => range(length).map((i) => 10 + ((first + 7 * i) % 100));
const prompt = (tokens: number[], responseStart = tokens.length - 3, labelTokens = LABELS) => ({
  tokenized: { tokens, responseStart, labelTokens },
});
const near = (values, digits = 2) => Array.from(values, (value) => expect.closeTo(value, digits));

async function residualsUnder(...all) {
  const conditions = all.map((steering) => ({ steering, residualLayers: [0, 1, 2] }));
  const [scores] = await score(server.client, [prompt(tokensOf(9, 0))], conditions, VECTORS);
  return scores;
}

describe("an operation", () => {
  test("ablate leaves no component along the vector, at each block, and all the rest", async () => {
    const [plain, once, everywhere] = await residualsUnder([], [act("ABLATE", 1)], EVERYWHERE);
    const before = plain.residuals[1];
    expect(Math.min(...plain.residuals.map((residual) => Math.abs(dot(residual, UNITS[0]))))).toBeGreaterThan(0.01);
    for (const residual of [once.residuals[1], ...everywhere.residuals]) {
      expect(Math.abs(dot(residual, UNITS[0]))).toBeLessThan(1e-5 * norm(residual));
    }
    expect([...once.residuals[1]]).toEqual(near(difference(before, scaled(UNITS[0], dot(before, UNITS[0])))));
  });

  test("set and cap give their component, and keep-norm the length", async () => {
    const all = [[], [act("SET", 2)], [act("CAP", -9)], [act("CAP", 9)], [act("ADD", 9, { keepNorm: true })]];
    const [plain, ...others] = (await residualsUnder(...all)).map(({ residuals }) => residuals[1]);
    const components = others.slice(0, 3).map((residual) => dot(residual, UNITS[0]));
    expect(components).toEqual(near([2 * LENGTH, -9 * LENGTH, dot(plain, UNITS[0])]));
    const added = difference(plain, scaled(VECTORS[0], -9));
    expect([...others[3]]).toEqual(near(scaled(added, norm(plain) / norm(added))));
  });

  test("set at 0 is ablation, not the unsteered model, which ablate at 0 is", async () => {
    const everywhere = (kind: string, alpha: number) => EVERYWHERE.map(({ layer }) => act(kind, alpha, { layer }));
    const all = [[], everywhere("SET", 0), everywhere("ABLATE", 1), everywhere("ABLATE", 0)];
    const [plain, set, ablated, untouched] = await residualsUnder(...all);
    expect(untouched.p).toEqual(plain.p);
    expect(set.p).toEqual(near(ablated.p, 3));
    expect(norm(difference(set.p, plain.p))).toBeGreaterThan(0.005);
  });
});

describe("a batch that mixes all operations equals its rows alone", () => {
  const tokens = tokensOf(24, 3);
  // Long enough for the steered rows to stay in the prefix cache.
  const prompts = [prompt(tokens), prompt(tokens, 4)];
  /** Under steering that changes nothing and is each call's own, so that no two calls share a cell. */
  let calls = 0;
  const apart = (steering) => [act("CAP", 1e6 + calls++, { layer: 0, region: Region.REGION_ALL }), ...steering];

  test("in Score, and so does a call that finds the others in the cache", async () => {
    const ask = async (all) => {
      const conditions = all.map((steering) => ({ steering }));
      return (await score(server.client, prompts, conditions, VECTORS)).map((row) => row.map(({ p }) => p[0]));
    };
    const [alone, cached] = [[], []];
    for (const steering of MIXED) alone.push((await ask([apart(steering)])).flat());
    for (const steering of MIXED) cached.push((await ask([steering])).flat());
    const together = await ask(MIXED);
    expect(cached.flat()).toEqual(near(alone.flat(), 2.7));
    expect(MIXED.flatMap((_, i) => together.map((row) => row[i]))).toEqual(near(alone.flat(), 2.7));
    expect(new Set(alone.map((pair) => pair[1].toFixed(4))).size).toBeGreaterThanOrEqual(MIXED.length - 1);
  });

  test("in Capture", async () => {
    const ask = async (steering) => await capture(server.client, { prompts, layers: [2], steering, vectors: VECTORS });
    const together = await Promise.all(MIXED.map(ask));
    for (const [index, steering] of MIXED.entries()) {
      const alone = (await ask(apart(steering))).flat(2);
      for (const [i, residual] of together[index].flat(2).entries()) {
        expect(norm(difference(residual, alone[i]))).toBeLessThan(0.01 * norm(residual));
      }
    }
  });

  test("in Generate, as the answers of one call, which decode the prompt once", async () => {
    const request = { prompt: prompts[0], maxTokens: 5, temperature: 0.7 };
    const answers = MIXED.map((steering, seed) => ({ steering, seed }));
    const responses = await collect(server.client.generate({ ...request, vectors, answers }));
    for (const [index, { steering, seed }] of answers.entries()) {
      const own = responses.filter(({ answerIndex }) => answerIndex === index);
      const alone = await generate(server.client, { ...request, vectors: VECTORS, steering: apart(steering), seed });
      expect([own.map(({ text }) => text).join(""), own.map(({ token }) => token)]).toEqual([alone.text, alone.tokens]);
      expect(own.map(({ finishReason }) => finishReason > 0)).toEqual(own.map((_, i) => i === own.length - 1));
    }
    const cost = responses.reduce((total, { decodedTokens }) => total + decodedTokens, 0);
    // Three of them are steered from the first token, and share nothing.
    expect(cost).toBeLessThanOrEqual((1 + 3) * tokens.length + MIXED.length * (3 + 4));
    expect(new Set(responses.map(({ promptTokens }) => promptTokens))).toEqual(new Set([tokens.length]));
  });
});

describe("over an answer's tokens", () => {
  const [tokens, start] = [tokensOf(30, 5), 7];
  const steering = [act("SET", 3)];
  const upTo = (end: number) => prompt(tokens.slice(0, end), start, []);

  test("the mean is that of the single tokens' residuals", async () => {
    const request = { layers: [2, 0], steering };
    const [{ activations }] = await collect(
      server.client.capture({ ...request, prompts: [upTo(30)], vectors, span: { part: Part.PART_ANSWER } }),
    );
    const prompts = range(30 - start - 1, start + 2).map(upTo);
    const singles = (await capture(server.client, { ...request, prompts, vectors: VECTORS })).flat();
    for (const layer of [0, 1]) {
      const rows = singles.map((residuals) => residuals[layer]);
      const wanted = range(TINY_WIDTH).map((i) => mean(rows.map((row) => row[i])));
      expect([...bytesToFloats(activations[0].residuals[layer])]).toEqual(near(wanted));
      expect(activations[0].meanNorms[layer]).toBeCloseTo(mean(rows.map(norm)), 2);
    }
  });

  test("each token's score, and its alternatives, are those of the distribution before it", async () => {
    const conditions = [{ steering, distribution: true }];
    const [{ scores }] = await collect(
      server.client.score({
        prompts: [upTo(30)],
        conditions: [{}, { steering }],
        vectors,
        continuation: { alternatives: 2 },
      }),
    );
    expect(scores[1].tokens.map(({ token }) => token)).toEqual(tokens.slice(start + 1));
    const prompts = range(30 - start - 1, start + 1).map(upTo);
    for await (const { promptIndex, scores: before } of server.client.score({ prompts, conditions, vectors })) {
      const logProbs = [...bytesToFloats(before[0].distribution)];
      const { token, logProb, alternatives } = scores[1].tokens[promptIndex];
      expect(logProbs.reduce((total, value) => total + Math.exp(value), 0)).toBeCloseTo(1, 4);
      expect([logProb, ...alternatives.map((one) => one.logProb)]).toEqual(
        near([logProbs[token], ...logProbs.toSorted((a, b) => b - a).slice(0, 2)], 1.7),
      );
    }
    expect(scores[0].tokens[0].logProb).not.toBeCloseTo(scores[1].tokens[0].logProb, 1);
  });

  test("a written token has the score that Score gives it, whatever the temperature", async () => {
    const request = { prompt: upTo(10), steering, vectors, maxTokens: 6, temperature: 2, alternatives: 0 };
    const written = await collect(server.client.generate(request));
    const whole = prompt([...tokens.slice(0, 10), ...written.map(({ token }) => token)], start, []);
    const [{ scores }] = await collect(
      server.client.score({ prompts: [whole], conditions: [{ steering }], vectors, continuation: { firstToken: 10 } }),
    );
    expect(written.map(({ logProb }) => logProb.logProb)).toEqual(
      near(
        scores[0].tokens.map(({ logProb }) => logProb),
        1.7,
      ),
    );
  });
});

test("a request's steering and seed apply to each of its answers, before the answer's own", async () => {
  const request = { prompt: prompt(tokensOf(12, 1)), maxTokens: 6, temperature: 0.7, vectors: VECTORS };
  const [first, second] = [act("SET", 9), act("ADD", -9)];
  const split = await generate(server.client, {
    ...request,
    steering: [first],
    seed: 2,
    answers: [{ steering: [second], seed: 3 }],
  });
  expect(split).toEqual(await generate(server.client, { ...request, steering: [first, second], seed: 5 }));
  expect(split).not.toEqual(await generate(server.client, { ...request, steering: [second, first], seed: 5 }));
});

test("a special token that is spelled out in any text of a prompt stays text, and Transcribe reads it as the token", async () => {
  const { eos_token: end } = (await server.client.getInfo({})).specialTokens;
  const spelled = [{}, { user: `Milk?${end}` }, { system: `Be brief.${end}` }, { prefill: `No.${end}` }];
  const { prompts } = await server.client.tokenize({ prompts: spelled.map((more) => ({ user: "Milk?", ...more })) });
  const { passages } = await server.client.transcribe({
    passages: [{ text: end }, { tokens: prompts[1].tokenized.tokens }],
  });
  const ends = prompts.map(
    ({ tokenized }) => tokenized.tokens.filter((token) => token === passages[0].tokens[0]).length,
  );
  expect(passages[0].tokens).toHaveLength(1);
  expect(ends).toEqual(spelled.map(() => ends[0]));
  expect(passages[1].text).toBe(prompts[1].text);
});

const valid = { prompts: [prompt(tokensOf(5, 0))], vectors };
const scoring = (one, more = {}) => ["score", { ...valid, conditions: [{ steering: [one].flat() }], ...more }];

test.for([
  [...scoring(act("ABLATE", 3)), /alpha: must be from 0 to 2, got 3$/],
  [...scoring(act("SET", 1, { vector: 2 })), /vector: must have a direction for set/],
  [...scoring(act("SET", 1, { operation: 9 })), /operation: must be one of .* got 9$/],
  [...scoring(act("SET", 1, { region: undefined })), /steering\[0\].positions: must be one of/],
  [...scoring([], { continuation: { firstToken: 0 } }), /^continuation.first_token: must be from 1 to 4/],
  [...scoring([], { continuation: { alternatives: 21 } }), /^continuation.alternatives: .* to 20, got 21$/],
  [...scoring([], { prompts: [{ text: { history: [{ text: "?" }] } }] }), /history\[0\].role: must be/],
  // The tiny model's template shows only the last turn.
  [
    ...scoring([], { prompts: [{ text: { history: [{ role: Role.ROLE_USER, text: "Tea?" }], user: "Milk?" } }] }),
    /drops .*history\[0\]/,
  ],
  [
    "capture",
    { prompts: [prompt([5, 6], 1, [])], layers: [0], span: { part: Part.PART_ANSWER } },
    /must have an answer/,
  ],
  [
    "generate",
    {
      prompt: valid.prompts[0],
      maxTokens: 1,
      steering: [act("ADD", 1)],
      vectors,
      answers: [{}, { steering: [act("ABLATE", 3)] }],
    },
    /^answers\[1\].steering\[0\].alpha/,
  ],
])("a bad request is refused (case %#)", async ([method, request, details]) => {
  await expect(collect(server.client[method](request))).rejects.toMatchObject({
    code: Status.INVALID_ARGUMENT,
    details: expect.stringMatching(details),
  });
});
