import { cpSync, readdirSync } from "node:fs";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { loadVector, readDataset, readTextData, run, Study, saveVector } from "../../client/index.js";
import { loadServedVectors } from "../../gateway/index.js";
import { serve } from "../lab/serve-process.js";
import { pairRows } from "../support/items.js";
import { startUntil } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";
import { ENDLESS, openEndpoint, post, tinyChatModel, tinyVector } from "./endpoint.js";

const scratch = scratchFolder();
const tiny = tinyChatModel();
const server = tinyServer({}, tiny);
const JUDGED = scratch.path("run/vectors/tea/caa.safetensors");
const ROWS = pairRows(10);
let result;

async function judge(folder: string, settings = {}, items?) {
  const study = await Study.open({
    servers: [server.address],
    tasks: [{ name: "tea", ...(items ?? { data: await readDataset(scratch.writeLines("tea.jsonl", ROWS)) }) }],
    settings: { methods: ["caa"], stressors: [], controls: "none", calibration: 0, layer: 1, alpha: 0.5, ...settings },
    out: scratch.path(folder),
  });
  return (await run(study).finally(() => study.close())).results[0];
}

async function open(...files: string[]) {
  const endpoint = await openEndpoint({ servers: [server.address] }, files);
  onTestFinished(() => endpoint.stop());
  return endpoint;
}

async function saved(name: string, vector) {
  await saveVector(scratch.path(name), vector);
  return scratch.path(name);
}

beforeAll(async () => {
  result = await judge("run");
});

test("a model has its run's verdict, but not at another strength, nor once its file is another vector", async () => {
  const vector = await loadVector(JUDGED);
  cpSync(scratch.path("run"), scratch.path("copy"), { recursive: true });
  const swapped = await saved("copy/vectors/tea/caa.safetensors", {
    ...vector,
    values: vector.values.map((x) => -x),
  });
  const { openai, warnings, verdicts } = await open(JUDGED, `swapped=${swapped}`);
  const verdictOf = async (name: string) => (await openai.models.retrieve(name)).verdict;
  expect(await verdictOf("caa")).toMatchObject({ gates: result.gates, same_weights: true });
  expect(await Promise.all(["caa@0.6", "caa:all", "swapped"].map(verdictOf))).toEqual([null, null, null]);
  expect(warnings).toEqual([]);
  expect(verdicts[1]).toContain("swapped has no verdict");
});

test.each([
  ["ablating", { operation: "ablate", everywhere: true, keepNorm: true, alpha: 1 }],
  ["setting", { operation: "set", alpha: 0 }],
])("a served %s vector gives the probabilities that it was judged by", async (folder, settings) => {
  const judged = await judge(folder, settings);
  const file = readdirSync(scratch.path(folder, "vectors"), { recursive: true }).find((name) => name.includes("."));
  const { openai, post } = await open(`own=${scratch.path(folder, "vectors", file)}`);
  const p = [];
  for (const { row, target } of judged.items) {
    const prompt = [];
    for (const label of ["A", "B"]) {
      const messages = [
        { role: "user", content: ROWS[row - 1].question },
        { role: "assistant", content: ` (${label}` },
      ];
      prompt.push((await (await post("/tokenize", { messages, continue_final_message: true })).json()).tokens);
    }
    const { choices } = await openai.completions.create({
      model: "own",
      prompt,
      echo: true,
      logprobs: 0,
      max_tokens: 0,
    });
    const [a, b] = choices.map(({ logprobs }) => Math.exp(logprobs.token_logprobs.at(-1)));
    p.push((target === "A" ? a : b) / (a + b));
  }
  const near = (values: number[]) => values.map((value) => expect.closeTo(value, 2));
  expect(p).toEqual(near(judged.steered.p));
  expect(p).not.toEqual(near(judged.base.p));
  expect(await openai.models.retrieve("own")).toMatchObject({
    vector: { operation: settings.operation, positions: judged.positions },
    verdict: { gates: judged.gates },
  });
});

test("a vector that was judged on text writes the judged answer, and has its text verdict", async () => {
  const pairs = ["Tea?", "Rain?", "Moss?"].map((prompt) => ({ prompt, chosen: "Yes!", rejected: "It is so." }));
  const [data, questions] = await Promise.all(
    [pairs, [{ question: "Bread?" }]].map((rows, index) =>
      readTextData(scratch.writeLines(`text-${index}.jsonl`, rows)),
    ),
  );
  const { text } = await judge("text", { rule: "!", maxTokens: 6, temperature: 0 }, { text: { data, questions } });
  const { openai, verdicts } = await open(scratch.path("text/vectors/tea/caa.safetensors"));
  expect(verdicts).toEqual([expect.stringMatching(/^Decision: .*\ncaa, judged on text: Gate 1/)]);
  const messages = [{ role: "user", content: "Bread?" }];
  const { choices } = await openai.chat.completions.create({ model: "caa", messages, temperature: 0, max_tokens: 6 });
  expect(choices[0].message.content).toBe(text.steered.answers[0].text);
  expect(choices[0].message.content).not.toBe(text.base.answers[0].text);
  expect((await openai.models.list()).data[1].verdict).toMatchObject({ gates: null, text_gates: text.gates });
});

test("a run of release 0.1.0, which has no hashes, gives its verdict too", async () => {
  const [served] = await loadServedVectors(["test/released/0.1.0/run/vectors/pairs/caa.safetensors"]);
  expect(served.judged.result).toMatchObject({ method: "caa", gates: { controllability: expect.any(String) } });
});

test("a vector for another model, or with a name that cannot be served, is refused at start", async () => {
  const vector = await loadVector(JUDGED);
  const foreign = { ...vector, extraction: { ...vector.extraction, fingerprint: "of other weights" } };
  await expect(open(await saved("foreign.safetensors", foreign))).rejects.toThrow(/foreign.safetensors: was made for/);
  const narrow = tinyVector("narrow", { values: new Float32Array(8).fill(1) });
  await expect(open(await saved("narrow.safetensors", narrow))).rejects.toThrow("must have 64 values");
  await expect(open("test/vectors/files/f16.npy")).rejects.toThrow('"faithsteer run --vector"');
  await expect(open(JUDGED, JUDGED)).rejects.toThrow("--vector NAME=FILE");
  await expect(open(`base=${JUDGED}`)).rejects.toThrow('must not be "base"');
});

test("serve answers over HTTP with its own tokens, a gateway can stand in front of it, and SIGTERM drains", async () => {
  const token = "0123456789abcdef";
  const flags = ["--http-port", "0", "--vector", JUDGED];
  const served = await serve(tiny, ...flags, "--tokens", scratch.write("tokens", `ann:${token}`));
  const front = await startUntil(["gateway", "--server", served.address, ...flags], /Serving|Error/, {
    env: { FAITHSTEER_TOKEN: token },
  });
  const [own, inFront] = [served, front].map(({ stderr }) => `${/http:\S+/.exec(stderr)[0]}/completions`);
  expect(result.gates.controllability).toBe("fail");
  for (const { stderr } of [served, front]) {
    expect(stderr).toContain("caa, judged on multiple choice: Gate 1 (controllability) FAILED");
  }
  const withToken = { headers: { authorization: `Bearer ${token}` } };
  const request = { ...ENDLESS, model: "caa", max_tokens: 4, stream: false };
  expect((await post(own, request)).status).toBe(401);
  const { choices } = await (await post(own, request, withToken)).json();
  expect((await (await post(inFront, request)).json()).choices).toEqual(choices);
  expect(await served.metrics()).toMatchObject({ 'http_tokens_total{kind="completion"}': 4 });

  // More prompts than run at once, so some calls start while the server drains.
  const batch = await post(own, { ...ENDLESS, prompt: Array(17).fill("a"), max_tokens: 40 }, withToken);
  for (const { child } of [served, front]) child.kill("SIGTERM");
  expect((await batch.text()).match(/"finish_reason":"length"/g)).toHaveLength(17);
  expect(await front.closed).toEqual([0, null]);
});
