// Where rounding depends on the batch, a client's own server still repeats, because it takes the calls in their order.
import { setTimeout } from "node:timers/promises";
import { createChannel, createClient, Metadata } from "nice-grpc";
import pLimit from "p-limit";
import { expect, test, vi } from "vitest";
import { range } from "../../client/base/numbers.js";
import { CallNumbers, parseCallPlace } from "../../proto/call-order.js";
import { HEADERS } from "../../proto/conventions.js";
import { floatsToBytes } from "../../proto/float32.js";
import { SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { OrderedCalls } from "../../server/scheduling/ordered-calls.js";
import { startLocalServer } from "../../server/startup/embedded.js";
import { seeded, TINY } from "../models/tiny-checkpoint.js";
import { steeringOf, VECTORS } from "../models/transformers-parity.js";
import { collect } from "../support/calls.js";
import { tinyModel } from "../support/tiny-server.js";

const { model, env } = tinyModel();
const AT_ONCE = 5;
const vectors = VECTORS.map(floatsToBytes);
const steerings = TINY.conditions.map(steeringOf);

/** Three bursts of mixed calls on a new server with the prebuilt code, each call delayed before and after by up to 30 ms. */
async function runWithDelays(delaySeed: string, isNumbered: boolean) {
  vi.stubEnv("FAITHSTEER_CACHE", env.FAITHSTEER_CACHE);
  const server = await startLocalServer({ model, threads: 1, precision: "f16" }).finally(() => vi.unstubAllEnvs());
  const channel = createChannel(server.servers[0], undefined, { "grpc.enable_http_proxy": 0 });
  const client = createClient(SteeringServiceDefinition, channel);
  const authorization = `Bearer ${server.token}`;
  const delays = [...seeded(delaySeed, [200])].map((value) => 60 * (value + 0.25));
  const [numbers, limit] = [new CallNumbers(AT_ONCE), pLimit(AT_ONCE)];
  const call = (method: string, request) => {
    const place = numbers.next();
    return limit(async () => {
      const metadata = Metadata({ authorization, ...(isNumbered && { [HEADERS.order]: await place }) });
      await setTimeout(delays.pop());
      const responses = await collect(client[method]({ ...request, vectors }, { metadata })).catch(
        (error) => error.details,
      );
      await setTimeout(delays.pop());
      return responses;
    });
  };
  const callFor = (item: number) => {
    const text = { user: `Is ${item} a number? `.repeat(1 + (item % 4)) };
    const answers = steerings.slice(item % 5).map((steering) => ({ steering }));
    const labelled = [{ text: { ...text, labels: ["A", "B"] } }];
    if (item === 7) return call("score", { prompts: [] });
    if (item % 3 === 0) return call("score", { prompts: labelled, conditions: answers });
    if (item % 3 === 1) return call("capture", { prompts: labelled, layers: [1] });
    return call("generate", { prompt: { text }, answers, maxTokens: item, temperature: 1, alternatives: 0 });
  };
  try {
    const info = await client.getInfo({}, { metadata: Metadata({ authorization }) });
    expect(info).toMatchObject({ repeatable: false, kernel: "prebuilt" });
    const results = [];
    for (const items of [range(14), [2], range(9, 10)]) results.push(...(await Promise.all(items.map(callFor))));
    expect(results.filter((result) => !Array.isArray(result))).toEqual([expect.stringMatching(/^prompts: /)]);
    return results;
  } finally {
    channel.close();
    await server.stop();
  }
}

test("numbered calls give the same bits and costs under any delays, and the same calls without numbers do not", async () => {
  const first = await runWithDelays("first", true);
  expect(await runWithDelays("second", true)).toEqual(first);
  const logProbsOf = (results) =>
    results.flat().map(({ logProb, scores }) => logProb?.logProb ?? scores?.[0].logProbs[0]);
  expect(logProbsOf(await runWithDelays("second", false)).sort()).not.toEqual(logProbsOf(first).sort());
});

test("a call that never comes is waited for only so long, and a second try at a call does not wait", async () => {
  const calls = new OrderedCalls(() => {}, 20);
  const started = [];
  const send = (header: string) =>
    calls.run(parseCallPlace(header), Promise.resolve(), async () => started.push(header));
  const sent = ["a 3 last 9", "a 0 more 9", "a 4 last 9"].map(send);
  calls.beginBurst();
  await calls.startDueCalls();
  expect(started).toEqual(["a 0 more 9", "a 3 last 9"]);
  await Promise.all([send("a 3 last 9"), sent[0]]);
  expect([started.length, calls.hasWaiting]).toEqual([3, true]);
});
