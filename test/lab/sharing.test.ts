import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import { Status } from "nice-grpc";
import { pino } from "pino";
import { describe, expect, test } from "vitest";
import { norm, randomDirection } from "../../client/base/algebra.js";
import { range } from "../../client/base/numbers.js";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { asClient, generate, score, textPrompt } from "../support/calls.js";
import { eventually } from "../support/processes.js";
import { SMALL_MODEL } from "../support/test-server.js";
import { tinyServer } from "../support/tiny-server.js";
import { IS_FULL, labModel, largestGap, overflowingModel, show, TOLERANCE } from "./scale.js";

const steer = (alpha: number, layer = 1, region = Region.REGION_RESPONSE) => ({
  steering: [{ vector: 0, layer, alpha, region }],
});
const question = (index: number) => textPrompt(`Is ${index} even?\n (A) Yes\n (B) No`);
const isIdle = async (server) =>
  expect(await server.metrics()).toMatchObject({ calls_in_progress: 0, queued_prompts: 0, running_sequences: 0 });

describe.each([false, true])("many clients, with planAhead %s", (planAhead) => {
  const server = tinyServer({ planAhead }, IS_FULL ? labModel() : overflowingModel());

  test("32 with different vectors each get what they get alone, beside one whose vector overflows the tiny model", async () => {
    const { width, layerCount } = await server.client.getInfo({});
    const layer = layerCount >> 1;
    const [[{ residuals }]] = await score(server.client, [question(0)], [{ residualLayers: [layer] }]);
    const ask = async (index: number) => {
      const conditions = [
        steer(0.3 * norm(residuals[0]), layer, index % 4 ? Region.REGION_RESPONSE : Region.REGION_ALL),
      ];
      const vectors = [randomDirection(width, index)];
      const [[{ p }]] = await score(server.client, [question(index % 8)], conditions, vectors, asClient(`${index}`));
      return p[0];
    };
    const alone = [];
    for (const index of range(32)) alone.push(await ask(index));

    const overflow = () => {
      const conditions = [steer(1e4, 0, Region.REGION_ALL)];
      const vectors = [new Float32Array(width).with(0, 1)];
      return score(server.client, [question(1)], conditions, vectors, asClient("other")).catch(
        ({ details }) => details,
      );
    };
    // In their midst, so that its rows share a step with theirs.
    const asked = range(32).map((index) => (index % 8 === 4 ? [ask(index), overflow()] : [ask(index)]));
    const together = await Promise.all(asked.map(([own]) => own));
    const refusals = await Promise.all(asked.flatMap((calls) => calls.slice(1)));
    if (!IS_FULL) expect(refusals).toEqual(Array(4).fill(expect.stringContaining("the model's output must be finite")));
    expect(new Set(alone).size).toBe(32);
    expect(largestGap(together, alone)).toBeLessThan(TOLERANCE);
    show(`32 clients: largest gap in p ${largestGap(together, alone).toFixed(4)}`);
  });

  test("100 cancelled streams, half by their deadline, leave nothing behind", async () => {
    const { width } = await server.client.getInfo({});
    const sweep = range(200).map((index) => steer(index));
    const cancelled = range(100).map(async (index) => {
      const controller = new AbortController();
      const options = asClient(`${index}`, { signal: controller.signal });
      if (index % 2) options.metadata.set("grpc-timeout", "1500m");
      else void setTimeout(1500).then(() => controller.abort());
      const call =
        index % 4 < 2
          ? generate(server.client, { prompt: question(index), maxTokens: 300, temperature: 0 }, options)
          : score(server.client, range(200).map(question), sweep, [randomDirection(width, index)], options);
      return call.then(
        () => "finished",
        ({ code, name }) => Status[code] ?? name,
      );
    });
    const endings = await Promise.all(cancelled);
    expect(endings).toEqual(expect.arrayContaining(["AbortError", "DEADLINE_EXCEEDED"]));
    await eventually(() => isIdle(server));
    const { decoded_tokens_total } = await server.metrics();
    await setTimeout(200);
    expect(await server.metrics()).toMatchObject({ decoded_tokens_total });
    show(`cancelled: ${endings.filter((ending) => ending !== "finished").length} of 100, nothing left`);
  });
});

describe("a sweep that saturates a real model", () => {
  const QUEUE = 8;
  let enginePid: number;
  const log = pino(
    {},
    {
      write: (line) => {
        enginePid ??= JSON.parse(line).enginePid;
      },
    },
  );
  // The tests count steps, so short ones serve as well.
  const server = tinyServer(
    { queue: QUEUE, log, stepRows: IS_FULL ? undefined : 128 },
    { model: SMALL_MODEL, env: {} },
  );
  const vectors = [randomDirection(576, 0)];
  const conditions = range(50, 1).map((alpha) => steer(alpha, 15));
  const startSweep = (client: string, signal: AbortSignal) =>
    score(server.client, range(200).map(question), conditions, vectors, asClient(client, { signal })).catch((e) => e);

  test("delays another client's score by at most 3 steps", async () => {
    const controller = new AbortController();
    const sweeps = [startSweep("sweeper", controller.signal), startSweep("sweeper", controller.signal)];
    await eventually(async () => expect((await server.metrics()).step_seconds_count).toBeGreaterThan(1));
    const taken = [];
    for (const index of range(IS_FULL ? 10 : 2, 1000)) {
      // The engine waits while the call is on its way, so that no step from before its arrival is counted.
      process.kill(enginePid, "SIGSTOP");
      const prompts = [textPrompt(`${index} is odd. (A) Yes (B) No`)];
      const answered = score(server.client, prompts, [{}, steer(5), steer(6)], vectors, asClient("person"));
      await eventually(async () => expect((await server.metrics()).calls_in_progress).toBe(3));
      await setTimeout(100);
      const before = await server.metrics();
      process.kill(enginePid, "SIGCONT");
      await answered;
      const after = await server.metrics();
      expect(after.queued_prompts).toBeGreaterThan(300);
      taken.push(after.step_seconds_count - before.step_seconds_count);
    }
    controller.abort();
    await Promise.all(sweeps);
    expect(Math.max(...taken)).toBeLessThanOrEqual(3);
    show(`steps for a single score, the one in progress included: ${taken.join(", ")}`);
  });

  test("at 10 times the queue limit, the rest are refused with a hint, and the server stays healthy", async () => {
    await eventually(() => isIdle(server));
    const controller = new AbortController();
    setMaxListeners(0, controller.signal);
    const refusals = [];
    const began = performance.now();
    const calls = range(10 * QUEUE).map((index) => {
      let hint;
      const onTrailer = (trailer) => {
        hint = Number(trailer.get("grpc-retry-pushback-ms"));
      };
      const options = asClient(`${index}`, { signal: controller.signal, onTrailer });
      return score(server.client, range(20).map(question), conditions, vectors, options).catch(({ code }) => {
        if (code === Status.RESOURCE_EXHAUSTED) refusals.push({ hint, milliseconds: performance.now() - began });
      });
    });
    await eventually(() => expect(refusals).toHaveLength(9 * QUEUE));
    expect(refusals.every(({ hint }) => hint >= 100)).toBe(true);
    expect(await server.health()).toBe("SERVING");
    controller.abort();
    await Promise.all(calls);
    await eventually(() => isIdle(server));
    expect(await score(server.client, [question(0)], [{}])).toHaveLength(1);
    show(`overload: ${refusals.length} refused, the last after ${Math.round(refusals.at(-1).milliseconds)} ms`);
  });
});
