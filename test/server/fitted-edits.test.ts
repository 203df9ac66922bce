// Low-rank edits, and the captures that they are fitted from, on the real engine through gRPC.
import { Status } from "nice-grpc";
import { describe, expect, test } from "vitest";
import { dot, norm } from "../../client/base/algebra.js";
import { mean, range, sum } from "../../client/base/numbers.js";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { Operation, Part, Region, SpanOutput } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { asClient, capture, collect, generate, score } from "../support/calls.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";
import { LOW_RANK, lowRankGap, wireEdits } from "./low-rank-edits.js";

// The steps are far shorter than the prompts, so that spans are cut.
const server = tinyServer({ precision: "f32", stepRows: 16, context: 400, planAhead: true });
const { steerings, vectors: MATRICES } = wireEdits(LOW_RANK.tiny.conditions, TINY_WIDTH);
const vectors = MATRICES.map(floatsToBytes);
const [, EVERYWHERE] = steerings;
const [{ lowRank: EDIT }] = EVERYWHERE;
const { tokens, labelTokens } = LOW_RANK.tiny.prompts[2];
const START = 17;
const upTo = (end: number = tokens.length) => ({ tokenized: { tokens: tokens.slice(0, end), responseStart: START } });
const labelled = { tokenized: { ...upTo().tokenized, labelTokens } };
const near = (values) => Array.from(values, (value) => expect.closeTo(value, 1));
const rowsOf = (bytes) => {
  const values = bytesToFloats(bytes);
  return range(values.length / TINY_WIDTH).map((row) => values.subarray(row * TINY_WIDTH, (row + 1) * TINY_WIDTH));
};
const EACH_TOKEN = { part: Part.PART_RESPONSE, output: SpanOutput.SPAN_OUTPUT_RESIDUALS };
const captureOne = async (request, options = {}) =>
  (await collect(server.client.capture({ prompts: [upTo()], vectors, ...request }, options)))[0];

describe("a low-rank edit", () => {
  test("agrees with PyTorch, with and without the ReLU, at several blocks and beside other edits", async () => {
    expect(await lowRankGap(server.client, LOW_RANK.tiny, TINY_WIDTH)).toBeLessThan(0.003);
  });

  test("at α = 0 is the unsteered model, and each of its parts tells two conditions apart", async () => {
    const [first] = EVERYWHERE;
    const other = EVERYWHERE[1].lowRank;
    const changes = [
      {},
      { relu: true },
      { shift: undefined },
      ...["down", "up", "bias"].map((k) => ({ [k]: other[k] })),
    ];
    const all = [[], [{ ...first, alpha: 0 }], ...changes.map((one) => [{ ...first, lowRank: { ...EDIT, ...one } }])];
    const conditions = all.map((steering) => ({ steering }));
    const [[plain, atZero, ...edited]] = await score(server.client, [labelled], conditions, MATRICES);
    expect(atZero).toEqual(plain);
    expect(new Set([plain, ...edited].map(({ p }) => p[0].toFixed(3))).size).toBe(1 + changes.length);
  });

  test("acts on the tokens that are generated", async () => {
    const request = { steering: EVERYWHERE, vectors: MATRICES };
    const written = await generate(server.client, { ...request, prompt: upTo(START + 1), maxTokens: 6 });
    const prompt = { tokenized: { tokens: [...tokens.slice(0, START + 1), ...written.tokens], responseStart: START } };
    const conditions = [{ steering: EVERYWHERE }, {}];
    const [{ scores }] = await collect(
      server.client.score({ prompts: [prompt], conditions, vectors, continuation: { alternatives: 1 } }),
    );
    const [steered, plain] = scores.map((one) => one.tokens.map(({ alternatives }) => alternatives[0].token));
    expect(steered).toEqual(written.tokens);
    expect(plain).not.toEqual(written.tokens);
  });

  // At the first of these the row is still finite, but a norm of it would overflow and give zeros.
  test.for([1e21, 1e38])("that grows a row %d times fails, and its neighbour does not", async (alpha) => {
    const steering = [{ layer: 1, alpha, region: Region.REGION_ALL, lowRank: { down: EDIT.down, up: EDIT.up } }];
    const [[alone]] = await score(server.client, [labelled], [{}]);
    const [wild, beside] = await Promise.allSettled([
      score(server.client, [labelled], [{ steering }], MATRICES),
      score(server.client, [labelled], [{}], [], asClient("neighbour")),
    ]);
    expect(wild.reason).toMatchObject({ code: Status.INVALID_ARGUMENT, details: expect.stringMatching(/be finite/) });
    expect(beside.value[0][0].p[0]).toBeCloseTo(alone.p[0], 3);
    for (const span of [EACH_TOKEN, { ...EACH_TOKEN, output: SpanOutput.SPAN_OUTPUT_PROJECTIONS, directions: [0] }]) {
      await expect(captureOne({ steering, layers: [1], span })).rejects.toThrow("be finite");
    }
  });
});

describe("a span", () => {
  const request = { layers: [2, 0], steering: EVERYWHERE };

  test("gives each token's residual, and its projection, under the steering", async () => {
    const prompts = range(tokens.length - START, START + 1).map(upTo);
    const singles = (await capture(server.client, { ...request, prompts, vectors: MATRICES })).flat();
    const each = await captureOne({ ...request, span: EACH_TOKEN });
    expect(each).toMatchObject({ firstToken: START, tokens: tokens.slice(START) });
    const directions = [EDIT.shift, EVERYWHERE[1].lowRank.shift];
    const span = { firstToken: -5, output: SpanOutput.SPAN_OUTPUT_PROJECTIONS, directions };
    const projected = await captureOne({ ...request, span });
    expect(projected).toMatchObject({ firstToken: tokens.length - 5, activations: [{ residuals: [] }] });
    for (const index of [0, 1]) {
      const wanted = singles.map((residuals) => residuals[index]);
      expect(rowsOf(each.activations[0].residuals[index]).map((row) => [...row])).toEqual(wanted.map(near));
      const direction = MATRICES[directions[index]];
      const projections = wanted.slice(-5).map((row) => dot(row, direction) / norm(direction));
      expect([...bytesToFloats(projected.activations[0].projections[index])]).toEqual(near(projections));
    }
  });

  test.for(["Is the kettle on?", "a", "a b", "水开了吗？🙂 café", "<|done|> b"])(
    "over the last user turn covers %j and no more, and the rest of the prompt is not decoded",
    async (user) => {
      const prompts = [{ text: { system: "a b", user, prefill: "a" } }];
      const over = (output, directions = []) =>
        captureOne(
          { prompts, layers: [1], span: { part: Part.PART_LAST_USER_TURN, output, directions } },
          asClient(`${user.length} ${output}`),
        );
      const { tokenTexts, firstToken, decodedTokens } = await over(SpanOutput.SPAN_OUTPUT_PROJECTIONS, [EDIT.shift]);
      expect(tokenTexts.join("")).toBe(user);
      expect(decodedTokens).toBe(firstToken + tokenTexts.length);
      const rows = rowsOf((await over(SpanOutput.SPAN_OUTPUT_RESIDUALS)).activations[0].residuals[0]);
      const [found] = rowsOf((await over(SpanOutput.SPAN_OUTPUT_MEAN)).activations[0].residuals[0]);
      expect([...found]).toEqual(near(range(TINY_WIDTH).map((i) => mean(rows.map((row) => row[i])))));
    },
  );
});

describe("a resumable capture", () => {
  const readBlock = (layer: number, edits, resumable: boolean, client: string) =>
    captureOne(
      { layers: [layer], steering: edits.filter((one) => one.layer < layer), span: EACH_TOKEN, resumable },
      asClient(client),
    );

  test("reads the blocks in turn for the cost of one pass, with the edits below each acting", async () => {
    const costs = [];
    const lateBefore = (await server.metrics()).late_tokens_total;
    for (const layer of range(3)) {
      const [resumed, whole] = [
        await readBlock(layer, EVERYWHERE, true, "a"),
        await readBlock(layer, EVERYWHERE, false, "b"),
      ];
      expect([...bytesToFloats(resumed.activations[0].residuals[0])]).toEqual(
        near(bytesToFloats(whole.activations[0].residuals[0])),
      );
      costs.push(resumed.decodedTokens);
    }
    expect(Math.abs(sum(costs) - tokens.length)).toBeLessThan(2);
    expect((await server.metrics()).late_tokens_total - lateBefore).toBe(2 * tokens.length);
  });

  test("starts again for other steering below the kept block, and for another client", async () => {
    await readBlock(1, EVERYWHERE, true, "c");
    const costs = [await readBlock(2, steerings[2], true, "c"), await readBlock(2, EVERYWHERE, true, "d")];
    costs.push(await readBlock(2, EVERYWHERE, true, "c"));
    expect(costs.map(({ decodedTokens }) => decodedTokens)).toEqual([40, 40, 13]);
  });
});

const edited = (change, more = {}) => ({ steering: [{ ...EVERYWHERE[0], lowRank: { ...EDIT, ...change }, ...more }] });
test.for([
  [edited({ down: 99 }), /^steering\[0\].low_rank.down: must be below \d+, the number of vectors, got 99$/],
  [edited({ up: EDIT.shift }), /low_rank.up: must have 8 rows, as down has, got 1$/],
  [edited({ shift: EDIT.up }), /must have 64 float32 values .* to serve as steering\[0\].low_rank.shift, got 512$/],
  [edited({ bias: [1] }), /low_rank.bias: must be empty, or have 8 values .* got 1$/],
  [edited({ bias: EDIT.bias.with(3, Infinity) }), /low_rank.bias\[3\]: must be finite, got Infinity$/],
  [edited({}, { operation: Operation.OPERATION_CAP }), /operation: must be unset beside low_rank, got 4$/],
  [edited({}, { alpha: 1e12 }), /alpha: alpha times the vector must have a length of at most/],
  [{ vectors: [new Uint8Array(4 * 257 * TINY_WIDTH)] }, /^vectors\[0\]: .* up to 256 rows .* got 16448$/],
  [{ span: {} }, /^span.tokens: must be one of/],
  [{ span: { firstToken: 40 } }, /^span.first_token: must be from -40 to 39 for prompts\[0\], got 40$/],
  [{ span: { ...EACH_TOKEN, directions: [0] } }, /^span.directions: must be empty/],
  [{ span: { firstToken: 0, output: SpanOutput.SPAN_OUTPUT_PROJECTIONS } }, /^span.directions: must have 1 entries/],
  [{ span: { part: Part.PART_LAST_USER_TURN } }, /^prompts\[0\]: must be a text with a user turn/],
  [{ span: EACH_TOKEN, prompts: [labelled] }, /label_tokens/],
])("a bad request is refused (case %#)", async ([request, details]) => {
  await expect(captureOne({ layers: [0], ...request })).rejects.toMatchObject({
    code: Status.INVALID_ARGUMENT,
    details: expect.stringMatching(details),
  });
});
