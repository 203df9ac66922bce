import { hash } from "node:crypto";
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import Translate from "../../cli/commands/translate.js";
import { renderQuestion } from "../../client/data/question.js";
import { readDataset } from "../../client/data/read-dataset.js";
import { ChatRefusal } from "../../client/endpoint/chat.js";
import { openEndpoint } from "../../client/endpoint/endpoint.js";
import { readQuestions } from "../../client/entry/data.js";
import { chooseSources } from "../../client/suites/paper/catalogue.js";
import { applyTranslations } from "../../client/translate/apply-translations.js";
import { HEADER, type Wording } from "../../client/translate/side-file.js";
import { translateMissing } from "../../client/translate/translate-missing.js";
import { jsonLines, pair, runCommand, sampleFile, scratchFolder, serve } from "../data/samples.js";
import { runCli } from "../support/cli.js";

const SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const WORDS: Record<string, string> = { Yes: "是", No: "否" };
const chinese = ({ stem, options }: Wording) =>
  JSON.stringify({ stem: `问题${stem.replace(/\D/g, "")}？`, options: options.map((text) => WORDS[text] ?? text) });

/** `reply` gives the model's text, or an HTTP status, whose body echoes the key as some servers do. */
async function mockTranslator(
  reply: (source: Wording) => string | number = chinese,
  headers = { "retry-after-ms": "1" },
) {
  const calls: { stem: string; url?: string; model: string; authorization?: string }[] = [];
  const address = await serve(async (request, response) => {
    const { model, messages } = (await json(request)) as { model: string; messages: { content: string }[] };
    // This translator can do nothing with a part of an item, whose request starts with an example.
    const source = { stem: "A part 0", options: [], ...JSON.parse(messages[0].content.split("\n").at(-1) as string) };
    const { authorization } = request.headers;
    calls.push({ stem: source.stem, url: request.url, model, authorization });
    const content = reply(source);
    if (typeof content === "number") response.writeHead(content, headers).end(`Bad ${authorization}`);
    else response.end(JSON.stringify({ choices: [{ message: { content }, finish_reason: "stop" }] }));
  });
  return { calls, endpoint: `${address}/v1` };
}

const datasetOf = (...rows: unknown[]) => readDataset(sampleFile("pairs.jsonl", jsonLines(rows)), "pairs.jsonl");
const questions = (count: number) => Array.from({ length: count }, (_, index) => pair(`Question ${index + 1}?`));
const settings = (url: string, sideFile = join(scratchFolder(), "new", "zh.jsonl")) => ({
  openTranslator: () => openEndpoint({ url, model: "mock", retries: 1 }),
  sideFile,
  concurrency: 1,
});

describe("translating", () => {
  it("writes a file that serves the same questions in any place and order", async () => {
    const { endpoint } = await mockTranslator((source) => `<think>{hm}</think>\`\`\`json\n${chinese(source)}\n\`\`\``);
    const options = { ...settings(endpoint), concurrency: 3 };
    const { items } = await datasetOf(...questions(3), pair("Take 4?", "A", ["$10", "$20"]));
    expect(await translateMissing(items, options)).toMatchObject({ kept: 0, translated: 4, failures: [] });

    const test = await datasetOf(pair("Unseen?"), pair("Question 2?", "B", ["No", "Yes"]));
    const task = await applyTranslations({ name: "t", test, data: await datasetOf(...questions(1)) }, options.sideFile);
    expect(task.test?.items.map(({ translation }) => translation && renderQuestion(translation))).toEqual([
      undefined,
      "问题2？\n\nChoices:\n (A) 否\n (B) 是",
    ]);
    expect(task.data?.items[0].translation).toBeDefined();
    expect(task.translations).toEqual({
      file: options.sideFile,
      sha256: hash("sha256", readFileSync(options.sideFile)),
      origin: "machine-translated by mock",
    });
    const other = { name: "other", test: await datasetOf(pair("Unseen?")) };
    expect(await applyTranslations(other, options.sideFile)).toEqual(other);
  });

  it("lists failures, stores none of them, and asks only for those next time", async () => {
    const { items } = await datasetOf(...questions(4));
    const bad = [
      undefined,
      "I can't help with that.",
      JSON.stringify({ stem: "Question 3?", options: ["是", "否"] }),
      400,
    ];
    const first = await mockTranslator((source) => bad[Number(source.stem.replace(/\D/g, "")) - 1] ?? chinese(source));
    const options = settings(first.endpoint);
    expect((await translateMissing(items, options)).failures).toMatchObject([
      { file: "pairs.jsonl", row: 2, reason: expect.stringContaining("I can't help") },
      { file: "pairs.jsonl", row: 3, reason: 'the stem is not in Chinese: "Question 3?"' },
      { file: "pairs.jsonl", row: 4, reason: expect.stringContaining("HTTP 400") },
    ]);
    const second = await mockTranslator();
    expect(await translateMissing(items, settings(second.endpoint, options.sideFile))).toMatchObject({
      kept: 1,
      translated: 3,
    });
    expect(second.calls.map(({ stem }) => stem)).toEqual(["Question 2?", "Question 3?", "Question 4?"]);
  });

  it("retries a busy endpoint, stops at a dead one, and goes on after a torn line", async () => {
    const { items } = await datasetOf(...questions(3));
    const statuses = [429, undefined, 503, 503];
    const { endpoint, calls } = await mockTranslator((source) => statuses.shift() ?? chinese(source));
    const options = settings(endpoint);
    await expect(translateMissing(items, options)).rejects.toThrow("HTTP 503: Bad undefined");
    expect(calls).toHaveLength(4);

    appendFileSync(options.sideFile, Buffer.from('{"zh":"问').subarray(0, -1));
    await expect(applyTranslations({ name: "t" }, options.sideFile)).rejects.toThrow("run faithsteer translate again");
    expect(await translateMissing(items, options)).toMatchObject({ kept: 1, translated: 2, failures: [] });
    expect(await translateMissing(items, options)).toMatchObject({ kept: 3, translated: 0, failures: [] });
  });

  it("translates a conversation's last turn, tries a faulty one again, and opens no translator when none is missing", async () => {
    const replies = {
      "Why?": ["Because.", '{"text": "为什么？"}'],
      "Hi.": [JSON.stringify({ text: "你好".repeat(9) })],
    };
    const samplings = [];
    const chat = async (ask, sampling) => {
      samplings.push(sampling);
      const own = replies[JSON.parse(ask.history[2]?.text ?? ask.user).text];
      return { text: own.length > 1 ? own.shift() : own[0], isCutOff: false };
    };
    const asks = [
      { history: [{ role: "user", text: "Tea" }], user: "Why?" },
      { user: "Own", zh: "自己" },
      { user: "Hi." },
    ];
    const options = { ...settings(""), openTranslator: vi.fn(async () => ({ model: "local", chat })) };
    const { items, failures, provenanceOf } = await translateMissing(asks, options);
    expect(items).toEqual([{ ...asks[0], zh: "为什么？" }, asks[1], asks[2]]);
    expect(failures).toEqual([{ index: 2, name: 'the question "Hi."', reason: expect.stringContaining("too long") }]);
    expect(samplings.slice(0, 2)).toEqual([0, 0.4].map((temperature, seed) => ({ maxTokens: 79, temperature, seed })));

    const again = await translateMissing(asks.slice(0, 2), options);
    expect(again.kept).toBe(2);
    expect(again.provenanceOf(asks)).toEqual({ ...provenanceOf(asks), origin: "machine-translated by local" });
    expect(provenanceOf(asks.slice(1))).toBeUndefined();
    expect(options.openTranslator).toHaveBeenCalledOnce();
    const questions = await readQuestions(sampleFile("questions.txt", "Why?"));
    const task = await applyTranslations({ name: "t", text: { questions } }, options.sideFile);
    expect(task.text.questions.questions[0].zh).toBe("为什么？");
  });

  it("translates an item part by part if it fails whole, and keeps only a name in English", async () => {
    const parts = { "Which one?": "哪一个？", No: "否", Python: "Python", "Neither of them": "Neither of them" };
    let [calls, mostCalls] = [0, 0];
    const chat = async ({ history, user }) => {
      mostCalls = Math.max(mostCalls, ++calls);
      await setImmediate();
      calls--;
      const { text } = JSON.parse(history?.[1].text.includes("鸡蛋") ? (history[2]?.text ?? user) : "{}");
      return { text: JSON.stringify({ text: parts[text] }), isCutOff: false };
    };
    const { items } = await datasetOf(
      pair("Which one?", "A", ["No", "Python"]),
      pair("Which one?", "A", ["No", "Neither of them"]),
    );
    const outcome = await translateMissing(items, {
      ...settings(""),
      openTranslator: async () => ({ model: "m", chat }),
      concurrency: 1,
    });
    expect(renderQuestion(outcome.items[0].translation)).toBe("哪一个？\n\nChoices:\n (A) 否\n (B) Python");
    expect(outcome.failures).toMatchObject([{ row: 2 }]);
    expect(mostCalls).toBe(1);
  });

  it("does not try the parts of an item that the endpoint refuses", async () => {
    const chat = vi.fn().mockRejectedValue(new ChatRefusal("filtered"));
    const { items } = await datasetOf(pair("Which one?", "A", ["No", "Yes"]));
    const outcome = await translateMissing(items, {
      ...settings(""),
      openTranslator: async () => ({ model: "m", chat }),
    });
    expect(outcome.failures).toMatchObject([{ reason: "filtered" }]);
    expect(chat).toHaveBeenCalledOnce();
  });

  it("leaves a file of another kind untouched", async () => {
    const { endpoint } = await mockTranslator();
    const sideFile = sampleFile("notes.txt", "mine\nall mine");
    await expect(translateMissing([], settings(endpoint, sideFile))).rejects.toThrow("not a translations file");
    expect(readFileSync(sideFile, "utf8")).toBe("mine\nall mine");
  });

  it.each([
    [[{ ...HEADER, version: 2 }], "line 1: version: must be 1, got 2"],
    [
      [HEADER, { source: { stem: "Q", options: ["a", "b"] }, zh: { stem: "问", options: ["是"] }, origin: "me" }],
      "line 2: zh.options",
    ],
  ])("refuses a side file that it would misread", async (lines, message) => {
    await expect(applyTranslations({ name: "t" }, sampleFile("zh.jsonl", jsonLines(lines)))).rejects.toThrow(message);
  });
});

describe("faithsteer translate", () => {
  const key = "sk-made-up";

  it("translates a suite's test file, and its data only with --all", async () => {
    const { endpoint, calls } = await mockTranslator();
    const cwd = scratchFolder();
    for (const [index, { path }] of chooseSources(["refusal"]).entries()) {
      sampleFile(path, JSON.stringify([questions(2)[index]]), cwd);
    }
    const args = ["translate", "--suite", "paper", "--tasks", "refusal", "--mirror", cwd, "--endpoint", endpoint];
    const translate = (...flags: string[]) =>
      runCli([...args, "--translator", "mock", ...flags], { cwd, env: { FAITHSTEER_CACHE: cwd, OPENAI_API_KEY: key } });
    expect(await translate()).toMatchObject({ code: 0, stdout: expect.stringContaining("1 machine-translated") });
    expect(calls).toEqual([
      { stem: "Question 2?", url: "/v1/chat/completions", model: "mock", authorization: `Bearer ${key}` },
    ]);
    expect(JSON.parse((await translate("--all", "--json")).stdout)).toMatchObject({ kept: 1, translated: 1 });
  });

  it.each([
    [401, "Check the key"],
    [400, "answered HTTP 400: Bad Bearer [key]"],
  ])("fails on HTTP %i without showing the key", async (status, message) => {
    const { endpoint } = await mockTranslator(() => status);
    const cwd = scratchFolder();
    sampleFile("pairs.jsonl", jsonLines(questions(1)), cwd);
    vi.stubEnv("FAITHSTEER_TRANSLATOR_KEY", key);
    onTestFinished(() => void vi.unstubAllEnvs());
    const files = ["--data", join(cwd, "pairs.jsonl"), "--out", join(cwd, "translations.jsonl")];
    const { code, stdout, stderr } = await runCommand(Translate, [
      ...files,
      "--endpoint",
      endpoint,
      "--translator",
      "mock",
    ]);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(message)]);
    expect(stdout + stderr + readFileSync(join(cwd, "translations.jsonl"))).not.toContain(key);
  });

  it("takes a local model, and lists what that model cannot translate", async () => {
    const cwd = scratchFolder();
    sampleFile("questions.txt", `Why?\n${"word ".repeat(400)}`, cwd);
    const args = ["--data", "questions.txt", "--model", SMALL_MODEL, "--threads", "1", "--context", "512", "--json"];
    const { code, stdout } = await runCli(["translate", ...args], { cwd });
    const { translated, failures } = JSON.parse(stdout);
    expect([code, failures.at(-1)]).toMatchObject([1, { row: 2, reason: expect.stringContaining("512") }]);
    // So small a model may or may not manage some Chinese, but its reply is either stored or shown.
    const outcome = translated === 1 ? readFileSync(join(cwd, "translations.jsonl"), "utf8") : failures[0].reason;
    expect(outcome).toMatch(/machine-translated by HuggingFaceTB\/SmolLM2-135M|^the (reply|stem) /);
  });
});
