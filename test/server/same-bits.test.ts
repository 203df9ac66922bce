// On the compiled CPU engine, a result has the same bits however its work is batched.
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { range } from "../../client/base/numbers.js";
import { floatsToBytes } from "../../proto/float32.js";
import { Operation, Part, Region, SpanOutput } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { checkpointFiles, TINY } from "../models/tiny-checkpoint.js";
import { serve, steeringOf, VECTORS } from "../models/transformers-parity.js";
import { asClient, collect } from "../support/calls.js";
import { CAN_RUN_KERNELS, installCompiledCpu } from "../support/compiled-engine.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";
import { TINY_WIDTH, tinyModel } from "../support/tiny-server.js";
import { LOW_RANK, wireEdits } from "./low-rank-edits.js";

const cache = scratchFolder().path();
const lowRank = wireEdits(LOW_RANK.tiny.conditions, TINY_WIDTH);
const vectors = [...lowRank.vectors, ...VECTORS].map(floatsToBytes);
const afterMatrices = (one) => ({ ...one, vector: one.vector + lowRank.vectors.length });
const STEERINGS = [
  ...lowRank.steerings,
  ...TINY.conditions.map((condition) => steeringOf(condition).map(afterMatrices)),
  // Together these start late, at block 1.
  ...[-2, 3].map((alpha) => [
    { vector: 0, layer: 1, alpha, operation: Operation.OPERATION_SET, region: Region.REGION_RESPONSE },
  ]),
];

const promptOf = fc
  .record({
    shared: fc.nat(30),
    own: fc.array(fc.nat(300), { minLength: 3, maxLength: 30 }),
    tail: fc.constantFrom(2, 3),
  })
  .map(({ shared, own, tail }) => {
    const tokens = [...TINY.tokens.slice(0, shared), ...own];
    return { tokens, responseStart: tokens.length - tail };
  });
const callOf = fc.record({
  kind: fc.constantFrom("labels", "logits", "continuation", "mean", "tokens", "answers"),
  prompt: promptOf,
  steerings: fc.oneof(fc.subarray(STEERINGS, { minLength: 1, maxLength: 5 }), fc.constant(STEERINGS.slice(-2))),
  seed: fc.nat(3),
  client: fc.constantFrom("a", "a", "b"),
  delay: fc.nat(20),
});

/** What a call gives under each of its steerings, apart from its cost. */
async function resultsOf(client, { kind, prompt, steerings, seed }, options, resumable = false) {
  const prompts = [{ tokenized: prompt }];
  if (kind === "answers") {
    const answers = steerings.map((steering) => ({ steering }));
    const request = {
      prompt: prompts[0],
      answers,
      vectors,
      seed,
      temperature: seed && 0.8,
      maxTokens: 12,
      alternatives: 2,
    };
    const parts = await collect(client.generate(request, options));
    return answers.map((_, i) => parts.filter(({ answerIndex }) => answerIndex === i).map(({ logProb }) => logProb));
  }
  if (kind === "mean" || kind === "tokens") {
    const span =
      kind === "mean" ? { firstToken: 1 } : { part: Part.PART_RESPONSE, output: SpanOutput.SPAN_OUTPUT_RESIDUALS };
    const readInTurn = async (steering) => {
      const blocks = [];
      for (const layer of range(3)) {
        const below = steering.filter((one) => one.layer < layer || kind === "mean");
        const request = { prompts, layers: [layer], steering: below, vectors, span, resumable };
        blocks.push((await collect(client.capture(request, options)))[0].activations);
      }
      return blocks;
    };
    return Promise.all(steerings.map(readInTurn));
  }
  const read = kind === "logits" ? { distribution: true, optionMass: true, residualLayers: [1, 2] } : {};
  const request = {
    prompts: [{ tokenized: { ...prompt, labelTokens: TINY.labels } }],
    conditions: steerings.map((steering) => ({ steering, ...read })),
    continuation: kind === "continuation" ? { firstToken: 1, alternatives: 1 } : undefined,
  };
  return (await collect(client.score({ ...request, vectors }, options)))[0].scores;
}

describe.runIf(CAN_RUN_KERNELS)("the compiled engine", () => {
  beforeAll(async () => {
    await installCompiledCpu(cache);
    vi.stubEnv("FAITHSTEER_CACHE", cache);
  });
  afterAll(() => vi.unstubAllEnvs());

  // Gemma 2 has a soft cap and a sliding window.
  describe.each([
    ["llama", "f16"],
    ["gemma 2", "bf16"],
    ...(IS_LONG ? ["gpt2", "qwen3", "gemma 3", "phi 4 mini", "olmo 3"].map((family) => [family, "f32"]) : []),
  ])("on %s in %s", (family, precision) => {
    const { model } = tinyModel(family, { config: {} });
    // The first decodes a few rows at a time. The small caches of the others are soon full of holes.
    const settings = [
      { stepRows: 4, lateStart: false },
      { stepRows: 13, context: 100, planAhead: true },
      // Two threads are slow beside other tests, because each spins while the other waits for a core.
      { stepRows: 64, context: 80, threads: family === "llama" ? 2 : 1 },
    ];
    const servers = [];
    beforeAll(async () => {
      for (const options of settings) servers.push(await startTestServer({ model, precision, ...options }));
    });
    afterAll(() => Promise.all(servers.map((server) => server.stop())));

    test("random mixes of prompts, edits, batches, threads and cache states give the bits of each row alone", async () => {
      const [reference, ...others] = servers;
      for (const { client } of servers) {
        expect(await client.getInfo({})).toMatchObject({
          repeatable: true,
          kernel: expect.stringMatching(/^a(vx|mx)/),
        });
      }
      let strangers = 0;
      const property = fc.asyncProperty(fc.array(callOf, { minLength: 2, maxLength: 6 }), async (calls) => {
        const wanted = calls.map(() => []);
        for (const [index, call] of calls.entries()) {
          for (const steering of call.steerings) {
            const alone = { ...call, steerings: [steering] };
            wanted[index].push(...(await resultsOf(reference.client, alone, asClient(`${strangers++}`))));
          }
        }
        for (const { client } of others) {
          const send = (call) =>
            setTimeout(call.delay).then(() => resultsOf(client, call, asClient(call.client), true));
          expect(await Promise.all(calls.map(send))).toEqual(wanted);
        }
      });
      await fc.assert(property, { seed: 1, numRuns: IS_LONG ? 40 : 6, endOnFailure: true });
      expect((await others[1].metrics()).late_tokens_total).toBeGreaterThan(0);
    });
  });

  test.for(["mixtral", "lfm2"])(
    "does not claim to repeat on %s, whose experts or states ggml computes",
    async (name) => {
      const { client } = await serve(checkpointFiles(name));
      expect(await client.getInfo({})).toMatchObject({
        repeatable: false,
        device: expect.stringContaining("compiled"),
      });
    },
  );
});
