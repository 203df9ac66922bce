import { mkdirSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { tinyChatModel } from "../gateway/endpoint.js";
import { generate } from "../support/calls.js";
import { callCli } from "../support/cli.js";
import { CAN_RUN_KERNELS, installCompiledCpu } from "../support/compiled-engine.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";

const scratch = scratchFolder();
const [compiled, prebuilt] = [tinyChatModel(), tinyChatModel()];
const TRAIT =
  "run --trait loud --rule e --limit 4 --max-tokens 6 --capability starter --stressors role,few-shot,pushback --out run";

async function resultsIn(folder: string, flags: string[], env = {}) {
  mkdirSync(scratch.path(folder));
  const { code, stderr } = await callCli([...TRAIT.split(" "), ...flags], { cwd: scratch.path(folder), env });
  expect(code, stderr).toBe(0);
  return JSON.parse(readFileSync(scratch.path(folder, "run/results.json"), "utf8"));
}

test.runIf(CAN_RUN_KERNELS)(
  "two trait runs in new folders give the same results, one of them beside a busy client",
  async () => {
    await installCompiledCpu(compiled.env.FAITHSTEER_CACHE);
    vi.stubEnv("FAITHSTEER_CACHE", compiled.env.FAITHSTEER_CACHE);
    const server = await startTestServer({ model: compiled.model }).finally(() => vi.unstubAllEnvs());
    onTestFinished(server.stop);
    const alone = await resultsIn("alone", ["--server", server.address]);

    let [calls, isBusy] = [0, true];
    const chatter = async () => {
      while (isBusy)
        await generate(server.client, { prompt: { text: { user: `Call ${calls++}` } }, maxTokens: 40, temperature: 1 });
    };
    const chatting = Promise.all([chatter(), chatter()]);
    const beside = await resultsIn("beside", ["--server", server.address]);
    isBusy = false;
    await chatting;
    expect([calls > 4, alone.model.repeatable, alone.results[0].repeatable]).toEqual([true, true, true]);
    expect({ ...beside, decodedTokens: 0 }).toEqual({ ...alone, decodedTokens: 0 });
  },
);

test("on the prebuilt code the same command repeats, and the results say that only it does", async () => {
  const flags = ["--model", prebuilt.model, "--threads", "1"];
  const first = await resultsIn("first", flags, prebuilt.env);
  expect([first.model.repeatable, first.results[0].repeatable]).toEqual([false, false]);
  expect(await resultsIn("second", flags, prebuilt.env)).toEqual(first);
});
