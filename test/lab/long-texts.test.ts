// One client's long text must not hold up the others.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { prepareModel } from "../../server/models/prepare-model.js";
import { openEndpoint } from "../gateway/endpoint.js";
import { asClient, score, textPrompt } from "../support/calls.js";
import { descendants, eventually } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";
import { tinyModel } from "../support/tiny-server.js";
import { withVocabulary } from "../text/gguf-with-vocabulary.js";

const CONTEXT = 8192;
const LABELS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
const LONG = { text: " the".repeat(1500) };
const tiny = tinyModel();
const scratch = scratchFolder();
const tinyGguf = async () =>
  withVocabulary(readFileSync((await prepareModel(tiny.model, { fastBf16: false })).ggufPath), "Llama 3");
const tokenizerProcesses = () =>
  execFileSync("ps", ["-o", "pid=,args=", "-p", descendants(process.pid).join()], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes("text-main"))
    .map((line) => Number.parseInt(line, 10));

describe.each(["checkpoint", "GGUF"])("with the tokenizer of a %s", (kind) => {
  let [server, endpoint, ofLongTexts] = [];
  beforeAll(async () => {
    vi.stubEnv("FAITHSTEER_CACHE", tiny.env.FAITHSTEER_CACHE);
    const model = kind === "GGUF" ? scratch.write("tiny.gguf", await tinyGguf()) : tiny.model;
    server = await startTestServer({ model, context: CONTEXT }).finally(() => vi.unstubAllEnvs());
    endpoint = await openEndpoint({ servers: [server.address] });
    const atStart = tokenizerProcesses();
    await server.client.transcribe({ passages: [LONG] });
    ofLongTexts = tokenizerProcesses().find((pid) => !atStart.includes(pid));
  });
  afterAll(async () => {
    await endpoint.stop();
    await server.stop();
  });

  test("a text that cannot fit is refused after little more than a context of it is read", async () => {
    const word = "zq".repeat(130_000);
    const tooLong = /must have at most 8192 tokens \(the context\), got more in its first \d{4,5} characters$/;
    await expect(score(server.client, [{ text: { user: "?", prefill: word, labels: LABELS } }], [{}])).rejects.toThrow(
      tooLong,
    );
    const bodies = {
      completions: { prompt: Array(15).fill(word) },
      "chat/completions": { messages: [{ role: "user", content: word }] },
    };
    for (const [route, body] of Object.entries(bodies)) {
      const { error } = await (await endpoint.post(`/v1/${route}`, { model: "base", ...body })).json();
      expect(error).toMatchObject({ code: "context_length_exceeded", message: expect.stringMatching(tooLong) });
    }
  });

  test("while a long text is being tokenised, other calls are answered, and its tokens are right", async () => {
    const tokenize = async (count: number) => {
      const prompts = [{ user: `the${" the".repeat(count)}`, prefill: " (", labels: LABELS }];
      return (await server.client.tokenize({ prompts }, asClient("long"))).prompts[0].tokenized;
    };
    process.kill(ofLongTexts, "SIGSTOP");
    const long = tokenize(3000);
    const overHttp = endpoint.post("/tokenize", { prompt: " the".repeat(2 * CONTEXT), add_special_tokens: false });
    try {
      await eventually(async () => expect((await server.metrics()).calls_in_progress).toBe(2));
      expect(await score(server.client, [textPrompt("Is ice cold?")], [{}])).toHaveLength(1);
      expect((await endpoint.post("/v1/completions", { model: "base", prompt: "the", max_tokens: 1 })).status).toBe(
        200,
      );
      expect((await server.metrics()).calls_in_progress).toBeGreaterThanOrEqual(2);
    } finally {
      process.kill(ofLongTexts, "SIGCONT");
    }
    const short = await tokenize(0);
    expect((await long).labelTokens).toEqual(short.labelTokens);
    expect((await long).tokens).toHaveLength(short.tokens.length + 3000);
    // lm-eval tokenises whole documents, and cuts them into windows itself.
    expect((await (await overHttp).json()).count).toBe(2 * CONTEXT);
  });

  test("clients take turns with their long texts", async () => {
    const finished = [];
    const send = async (name: string) => {
      await server.client.transcribe({ passages: [LONG] }, asClient(name));
      finished.push(name);
    };
    process.kill(ofLongTexts, "SIGSTOP");
    const calls = [...Array(8).fill("many"), "one"].map(send);
    await eventually(async () => expect((await server.metrics()).calls_in_progress).toBe(9))
      .then(() => server.client.getInfo({}))
      .finally(() => process.kill(ofLongTexts, "SIGCONT"));
    await Promise.all(calls);
    expect(finished.indexOf("one")).toBeLessThan(4);
  });
});
