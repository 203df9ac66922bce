import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { describe, expect, onTestFinished, test } from "vitest";
import { Child } from "../../server/engine/child.js";
import { useEmptyCache } from "../models/scratch.js";
import { serve } from "../models/transformers-parity.js";
import { asClient, textPrompt } from "../support/calls.js";
import { descendants, eventually } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";
import { ggufWithVocabulary } from "../text/gguf-with-vocabulary.js";

const scratch = scratchFolder();
const pidsOf = (main: string) =>
  descendants(process.pid).filter((pid) => {
    try {
      return execFileSync("ps", ["-o", "args=", "-p", `${pid}`], { encoding: "utf8" }).includes(main);
    } catch {
      return false;
    }
  });

describe("the watchdog", () => {
  const script = `
    import { answerCalls } from "${pathToFileURL("dist/server/engine/answer-calls.js")}";
    answerCalls({
      compute(milliseconds) { for (const end = Date.now() + milliseconds; Date.now() < end; ); },
      hang() { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); },
    });`;
  async function start(stallSeconds: number) {
    const child = new Child("engine", scratch.write("engine.mjs", script), {}, stallSeconds);
    onTestFinished(() => child.stop());
    await child.watchdog.learnFrom(() => child.call("compute", 0), false);
    return child;
  }

  test("lets a slow step run for as long as it computes, and ends one that only waits", async () => {
    const child = await start(0.4);
    await child.call("compute", 1200);
    await expect(child.call("hang")).rejects.toThrow("was frozen for 0.4 s");
  });

  test("notices a frozen process that has no work", async () => {
    const child = await start(0.3);
    process.kill(child.pid, "SIGSTOP");
    expect((await child.exited).message).toContain("was frozen");
  });
});

test("an abort in a GGUF's tokenizer ends neither the server nor the next call", async () => {
  useEmptyCache();
  const { client } = await serve({ "tiny.gguf": await ggufWithVocabulary("Llama 3") }, { precision: undefined });
  const ask = () => client.tokenize({ prompts: [{ user: "Is the kettle on?" }] });
  const before = await ask();
  const pids = pidsOf("text-main");
  expect(pids).toHaveLength(1);
  process.kill(pids[0], "SIGABRT");
  expect(await ask()).toEqual(before);
  expect(pidsOf("text-main")).toEqual([expect.toSatisfy((pid) => pid !== pids[0])]);
});

describe("beside the longest generations that the limits allow", () => {
  const server = tinyServer({ planAhead: true });

  test("another client's score takes at most 3 steps", async () => {
    const { limits } = await server.client.getInfo({});
    const [engine] = pidsOf("engine-main");
    const controller = new AbortController();
    // Each step writes one token of each.
    const written = [0, 0, 0];
    const writers = written.map(async (_, writer) => {
      const request = { prompt: { tokenized: { tokens: [11, 12 + writer] } }, maxTokens: limits.promptTokens - 2 };
      const options = asClient(`${writer}`, { signal: controller.signal });
      for await (const _ of server.client.generate(request, options)) written[writer]++;
    });
    await eventually(() => expect(Math.min(...written)).toBeGreaterThan(20));

    // The engine waits while the call is on its way, so that no step from before its arrival is counted.
    process.kill(engine, "SIGSTOP");
    const request = { prompts: [textPrompt("Is ice cold?")], conditions: [{}] };
    const answered = server.client.score(request, asClient("person"))[Symbol.asyncIterator]().next();
    await eventually(async () => expect((await server.metrics()).queued_prompts).toBe(written.length + 1));
    await setTimeout(100);
    const before = written[0];
    process.kill(engine, "SIGCONT");
    await answered;
    expect(written[0] - before).toBeLessThanOrEqual(3);
    expect((await server.metrics()).running_sequences).toBeGreaterThanOrEqual(written.length);
    controller.abort();
    await Promise.allSettled(writers);
  });
});

describe("answers that outgrow the cache", () => {
  const server = tinyServer({ precision: "f32", context: 64, stepRows: 16 });

  test("give way in turn, and each is what it is alone", async () => {
    const write = async (seeds: number[]) => {
      const texts = seeds.map(() => []);
      const request = { prompt: { tokenized: { tokens: [11, 12] } }, maxTokens: 50, temperature: 1 };
      for await (const { answerIndex, token } of server.client.generate({
        ...request,
        answers: seeds.map((seed) => ({ seed })),
      })) {
        texts[answerIndex].push(token);
      }
      return texts;
    };
    const alone = [...(await write([1])), ...(await write([2])), ...(await write([3]))];
    expect((await server.metrics()).preemptions_total).toBe(0);
    expect(await write([1, 2, 3])).toEqual(alone);
    expect((await server.metrics()).preemptions_total).toBeGreaterThan(0);
  });
});
