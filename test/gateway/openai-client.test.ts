import { once } from "node:events";
import { connect } from "node:net";
import fc from "fast-check";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { saveVector } from "../../client/index.js";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { Region, Role } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { eventually } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";
import { WEATHER } from "../text/tool-templates.js";
import { ENDLESS, openEndpoint, tinyChatModel, tinyVector } from "./endpoint.js";

const scratch = scratchFolder();
const server = tinyServer({}, tinyChatModel());
const VECTORS = {
  caa: tinyVector("caa"),
  deep: tinyVector("deep", { layer: 2, alpha: -6, positions: "all" }),
  raw: tinyVector("raw", { alpha: undefined }),
  ...Object.fromEntries([...Array(32).keys()].map((i) => [`v${i}`, tinyVector(`v${i}`, { layer: i % 3 })])),
};
const HELLO = [{ role: "user", content: "Is the kettle on?" }];
let endpoint;
let openai: OpenAI;

beforeAll(async () => {
  const files = Object.keys(VECTORS).map((name) => scratch.path(`${name}.safetensors`));
  await Promise.all(Object.values(VECTORS).map((vector, index) => saveVector(files[index], vector)));
  endpoint = await openEndpoint({ servers: [server.address] }, files);
  openai = endpoint.openai;
});
afterAll(() => endpoint.stop());

const chat = (model: string, more = {}) =>
  openai.chat.completions.create({ model, messages: HELLO, temperature: 0, max_tokens: 12, ...more });
const said = async (model: string, more = {}) => (await chat(model, more)).choices[0].message.content;
const complete = (model: string, prompt, more = {}) =>
  openai.completions.create({ model, prompt, temperature: 0, max_tokens: 6, ...more });
const scored = async (model: string, prompt, more = {}) =>
  (await complete(model, prompt, { echo: true, logprobs: 0, max_tokens: 0, ...more })).choices[0].logprobs
    .token_logprobs;
const call = async (path: string, body) => (await endpoint.post(path, body)).json();
const near = (values: number[]) => values.map((value) => (value === null ? null : expect.closeTo(value, 1)));

/** Written out by hand, so that it owes nothing to the gateway's own conversion. */
function wire(...doses) {
  return {
    vectors: doses.map(([name]) => floatsToBytes(VECTORS[name].values)),
    steering: doses.map(([name, alpha, region], vector) => ({ vector, layer: VECTORS[name].layer, alpha, region })),
  };
}

async function overGrpc(prompt, more = {}) {
  let text = "";
  for await (const response of server.client.generate({ prompt, maxTokens: 12, ...more })) text += response.text;
  return text;
}

describe("chats", () => {
  const hello = { text: { user: HELLO[0].content } };

  test("each name writes what gRPC writes with that steering", async () => {
    const cases = [
      ["base", undefined, wire()],
      ["caa", undefined, wire(["caa", 8, Region.REGION_RESPONSE])],
      ["caa@-5", undefined, wire(["caa", -5, Region.REGION_RESPONSE])],
      ["v0", undefined, wire(["v0", 8, Region.REGION_RESPONSE])],
      ["v0@8:all", undefined, wire(["v0", 8, Region.REGION_ALL])],
      ["deep", undefined, wire(["deep", -6, Region.REGION_ALL])],
      ["caa", ["raw@9"], wire(["caa", 8, Region.REGION_RESPONSE], ["raw", 9, Region.REGION_RESPONSE])],
    ];
    const texts = [];
    for (const [model, steering, sent] of cases) {
      texts.push(await said(model, { steering }));
      expect(texts.at(-1), model).toBe(await overGrpc(hello, sent));
    }
    expect(new Set(texts).size).toBe(cases.length);
  });

  test("a conversation goes on over several turns, and only its last answer is steered", async () => {
    const messages = [{ role: "system", content: "Be brief." }];
    const history = [];
    for (const user of ["One?", "Two?", "Three?"]) {
      messages.push({ role: "user", content: [{ type: "text", text: user }] });
      const { choices, usage } = await chat("caa", { messages });
      const text = { system: "Be brief.", history, user };
      expect(choices[0].message.content).toBe(await overGrpc({ text }, wire(["caa", 8, Region.REGION_RESPONSE])));
      const [{ tokenized }] = (await server.client.tokenize({ prompts: [text] })).prompts;
      const { length } = tokenized.tokens;
      expect(usage).toEqual({ prompt_tokens: length, completion_tokens: 12, total_tokens: length + 12 });
      messages.push(choices[0].message);
      history.push(
        { role: Role.ROLE_USER, text: user },
        { role: Role.ROLE_ASSISTANT, text: choices[0].message.content },
      );
    }
  });

  test("a stream adds up to the whole reply, in the SDK's own helper", async () => {
    const request = { model: "caa", messages: HELLO, max_tokens: 12, n: 2, seed: 5, logprobs: true, top_logprobs: 3 };
    const whole = await openai.chat.completions.create(request);
    const stream = openai.chat.completions.stream({ ...request, stream_options: { include_usage: true } });
    const streamed = await stream.finalChatCompletion();
    const essence = ({ message, finish_reason, logprobs }) => [
      message.content,
      finish_reason,
      logprobs.content.map(({ token, top_logprobs }) => [token, top_logprobs.length]),
    ];
    expect(streamed.choices.map(essence)).toEqual(whole.choices.map(essence));
    expect(streamed.usage).toEqual(whole.usage);
    expect(whole.choices[0].logprobs.content[0].top_logprobs).toHaveLength(3);
  });

  test("a seed is gRPC's, each further choice has the next, and without one answers differ", async () => {
    const { choices } = await chat("base", { temperature: 1.5, top_k: 50, top_p: 0.9, seed: 7, n: 2 });
    const sampled = (seed: number) => overGrpc(hello, { temperature: 1.5, topK: 50, topP: 0.9, seed });
    expect(choices.map(({ message }) => message.content)).toEqual([await sampled(7), await sampled(8)]);
    expect(await said("base", { temperature: 2 })).not.toBe(await said("base", { temperature: 2 }));
    expect(await said("base", { temperature: 2, top_p: 0, seed: -(2 ** 60) })).toBe(await said("base"));
  });

  test("an answer ends before a stop string, which is all that bounds it without max_tokens", async () => {
    const whole = await said("base");
    const stop = whole.slice(4, 6);
    const { choices } = await chat("base", { stop, max_tokens: null });
    expect(choices[0]).toMatchObject({ finish_reason: "stop", message: { content: whole.split(stop)[0] } });
  });

  test("a last message from the assistant is continued", async () => {
    const text = { user: HELLO[0].content, prefill: "My pick is" };
    const answer = await said("caa", { messages: [...HELLO, { role: "assistant", content: text.prefill }] });
    expect(answer).toBe(await overGrpc({ text }, wire(["caa", 8, Region.REGION_RESPONSE])));
    expect(answer).not.toBe(await said("caa"));
  });

  test("a name, and tools that the template cannot show, leave the answer as it is", async () => {
    expect(await said("caa", { messages: [{ ...HELLO[0], name: "Ann" }], tools: [WEATHER] })).toBe(await said("caa"));
  });

  test("penalties and biases choose each token by OpenAI's formula, and leave the log-probabilities alone", async () => {
    const prompt = [1, 40, 41];
    const tokensOf = async (more) => {
      const request = { prompt: { tokenized: { tokens: prompt } }, maxTokens: 16, alternatives: 20, ...more };
      const written = [];
      for await (const response of server.client.generate(request)) written.push(response);
      return written;
    };
    const [{ logProb: plain }] = await tokensOf({});
    // Two tokens far ahead of all others, so that only the penalties decide between them.
    const logitBias = { [plain.alternatives[1].token]: 100, [plain.alternatives[2].token]: 96 };
    const written = await tokensOf({ logitBias, presencePenalty: -0.5, frequencyPenalty: 2 });
    const tokens = written.map(({ token }) => token);
    expect(written[0].logProb.alternatives).toEqual(
      plain.alternatives.map((one) => ({ ...one, logProb: expect.closeTo(one.logProb, 1) })),
    );
    const prompts = tokens.map((_, place) => ({ tokenized: { tokens: [...prompt, ...tokens.slice(0, place)] } }));
    for await (const { promptIndex, scores } of server.client.score({
      prompts,
      conditions: [{ distribution: true }],
    })) {
      const adjusted = bytesToFloats(scores[0].distribution).map((logProb, token) => {
        const count = tokens.slice(0, promptIndex).filter((one) => one === token).length;
        return logProb + (logitBias[token] ?? 0) - 2 * count + 0.5 * Math.sign(count);
      });
      expect(adjusted[tokens[promptIndex]]).toBeCloseTo(Math.max(...adjusted), 1);
    }
    expect(new Set(tokens).size).toBe(2);

    const overHttp = async (more) =>
      (await complete("base", prompt, { max_tokens: 16, add_special_tokens: false, logit_bias: logitBias, ...more }))
        .choices[0].text;
    const whole = written.map(({ text }) => text).join("");
    expect(await overHttp({ presence_penalty: -0.5, frequency_penalty: 2 })).toBe(whole);
    expect(await overHttp({ presence_penalty: 2, frequency_penalty: -0.5 })).not.toBe(whole);
  });

  test("a message cannot end its own turn", async () => {
    const { tokens: ends } = await call("/tokenize", { prompt: "<|end|>", add_special_tokens: false });
    const { tokens } = await call("/tokenize", { messages: [{ role: "user", content: "a<|end|>b" }] });
    expect(tokens.filter((token) => token === ends[0])).toHaveLength(1);
  });
});

describe("completions", () => {
  test("strings, token ids and batches of them give the same choices, in order", async () => {
    const texts = ["Tea", "Is the kettle on?", "水开了吗"];
    const ids = await Promise.all(texts.map(async (prompt) => (await call("/tokenize", { prompt })).tokens));
    const alone = [];
    for (const tokens of ids) {
      const prompt = { tokenized: { tokens, responseStart: tokens.length - 1 } };
      alone.push(await overGrpc(prompt, { ...wire(["caa", 8, Region.REGION_RESPONSE]), maxTokens: 6 }));
    }
    for (const batch of [texts, ids, ids.map((tokens) => tokens.slice(1))]) {
      const { choices } = await complete("caa", batch, { n: 2 });
      expect(choices.map(({ index, text }) => [index, text])).toEqual(
        [...Array(6).keys()].map((i) => [i, alone[i >> 1]]),
      );
    }
    expect((await complete("caa", ids[1])).choices[0].text).toBe(alone[1]);
    expect((await call("/detokenize", { tokens: ids[2].slice(1) })).prompt).toBe(texts[2]);
  });

  test("lm-eval's request gets an entry for each of its tokens and exactly one more, scored after a BOS", async () => {
    const { tokens } = await call("/tokenize", { prompt: "Is the kettle on?", add_special_tokens: false });
    const { choices } = await complete("deep", [tokens], { echo: true, logprobs: 1, max_tokens: 1, seed: 1234 });
    const { token_logprobs, top_logprobs } = choices[0].logprobs;
    expect(token_logprobs).toHaveLength(tokens.length + 1);
    expect(token_logprobs.at(-1)).toBe(Math.max(...Object.values(top_logprobs.at(-1))));

    const { bos } = await server.client.getInfo({});
    const { vectors, steering } = wire(["deep", -6, Region.REGION_ALL]);
    const prompts = [[bos, ...tokens], tokens].map((all) => ({ tokenized: { tokens: all } }));
    const wanted = [];
    const request = { prompts, vectors, conditions: [{ steering }], continuation: { firstToken: 1 - tokens.length } };
    for await (const { promptIndex, scores } of server.client.score(request)) {
      wanted[promptIndex] = [null, ...scores[0].tokens.map(({ logProb }) => logProb)];
    }
    expect(token_logprobs.slice(0, -1)).toEqual(near(wanted[0]));
    expect(await scored("deep", tokens, { add_special_tokens: false })).toEqual(near(wanted[1]));
    expect(wanted[0]).not.toEqual(near(wanted[1]));
  });

  test("in a templated prompt, a response vector acts from where the server says that the last answer starts", async () => {
    const history = [Role.ROLE_USER, Role.ROLE_ASSISTANT].map((role) => ({ role, text: "Tea." }));
    const prompts = [{ history, user: "And now?", prefill: "\nMore tea" }];
    const [{ text, tokenized }] = (await server.client.tokenize({ prompts })).prompts;
    const [base, steered] = [await scored("base", text), await scored("caa", text)];
    const firstChanged = steered.findIndex((value, index) => Math.abs(value - base[index]) > 0.05);
    expect(firstChanged).toBe(tokenized.responseStart + 1);
  });

  test("scoring a prompt with no response is refused, with a name that works", async () => {
    const error = await scored("caa", "Plain text").catch((caught) => caught);
    expect(error).toMatchObject({ status: 400, param: "prompt", code: "no_response_in_prompt" });
    const [, name] = /Use "([^"]+)"/.exec(error.message);
    expect(name).toBe("caa@8:all");
    expect(await scored(name, "Plain text")).not.toEqual(near(await scored("base", "Plain text")));
    await expect(scored("deep", "Plain text", { steering: ["caa"] })).rejects.toThrow(name);
  });

  test("offsets count code points, past characters that are split between tokens, streamed or not", async () => {
    const prompt = "the 水🙂 kettle é on";
    const request = { echo: true, logprobs: 2, max_tokens: 8 };
    const [{ text, logprobs }] = (await complete("base", prompt, request)).choices;
    const whole = logprobs.tokens.flatMap((token, i) =>
      token.startsWith("token_id:") ? [] : [[token, logprobs.text_offset[i]]],
    );
    expect(whole.length).toBeLessThan(logprobs.tokens.length);
    for (const [token, offset] of whole) expect([...text].slice(offset).join("").slice(0, token.length)).toBe(token);
    const chunks = [];
    for await (const { choices } of await complete("base", prompt, { ...request, stream: true }))
      chunks.push(choices[0]);
    expect(chunks.map((chunk) => chunk.text).join("")).toBe(text);
    expect(chunks.flatMap((chunk) => chunk.logprobs.text_offset)).toEqual(logprobs.text_offset);
    expect(chunks.map(({ finish_reason }) => finish_reason).filter(Boolean)).toEqual(["length"]);
  });
});

test("the models and the tokenizer are described", async () => {
  const { data } = await openai.models.list();
  expect(data.map(({ id }) => id)).toEqual(["base", ...Object.keys(VECTORS)]);
  expect(data[2]).toMatchObject({ vector: { layers: [2], alpha: -6, positions: "all" }, verdict: null });
  expect(await openai.models.retrieve("raw@2:all")).toMatchObject({ vector: { alpha: 2, positions: "all" } });
  const info = await (await fetch(new URL("/tokenizer_info", endpoint.url))).json();
  expect(info).toMatchObject({
    eos_token: "<|end|>",
    pad_token: null,
    chat_template: expect.stringContaining("<|head|>"),
  });
});

describe("errors", () => {
  test.each(["gpt-4o", "CAA", "", "caa@", "caa@0x10", "caa@1:some", "base@1"])(
    "the model %j is not found",
    async (model) => {
      const error = await chat(model).catch((caught) => caught);
      expect(error).toBeInstanceOf(OpenAI.NotFoundError);
      expect(error).toMatchObject({ code: "model_not_found", param: "model" });
    },
  );

  const user = (content) => ({ role: "user", content });
  test.each([
    [{ steering: ["caa", "nope"] }, 404, "steering[1]", '"nope"'],
    [{ model: "raw" }, 400, "model", '"raw@1"'],
    [{ model: "caa@1e999" }, 400, "model", "finite"],
    [{ model: "caa@1e30", stream: true }, 400, "model", "at most 1000000000"],
    [{ frequency_penalty: 2.5 }, 400, "frequency_penalty", "from -2 to 2, got 2.5"],
    [{ logit_bias: { 5: 101 } }, 400, "logit_bias.5", "from -100 to 100, got 101"],
    [{ logit_bias: { 99999: 1 } }, 400, "logit_bias", "token id from 0 to"],
    [{ repetition_penalty: 1.1 }, 400, "repetition_penalty", "not supported"],
    [{ tools: [{ type: "function" }] }, 400, "tools[0].function", "must be an object"],
    [{ tools: [WEATHER], tool_choice: "required" }, 400, "tool_choice", "no support for tools"],
    [{ response_format: { type: "json_object" } }, 400, "response_format", "not supported"],
    [{ vllm_xargs: { apply_steering_vectors: "[]" } }, 400, "vllm_xargs", "not supported"],
    [{ steering: { vectors: [] } }, 400, "steering", "a list"],
    [{ temperature: 3 }, 400, "temperature", "from 0 to 2, got 3"],
    [{ n: 129 }, 400, "n", "from 1 to 128, got 129"],
    [{ stop: ["a", ""] }, 400, "stop[1]", "1 to 256"],
    [{ top_logprobs: 2 }, 400, "top_logprobs", "logprobs"],
    [{ max_completion_tokens: 5 }, 400, "max_tokens", "got 12"],
    [{ n: 128, max_tokens: 8000, logprobs: true, top_logprobs: 5 }, 400, "max_tokens", "at most 1398101"],
    [{ messages: [user([{ type: "image_url" }])] }, 400, "messages[0].content[0].type", "image_url"],
    [{ messages: [user("a"), { role: "system", content: "b" }, user("c")] }, 400, "messages[1].role", "system"],
    [{ messages: [user("a")], continue_final_message: true }, 400, "messages[0].role", "continue_final_message"],
    [{ messages: [{ role: "assistant", content: "b" }] }, 400, "messages[0].role", "must be user or tool"],
    [{ messages: [user(null)] }, 400, "messages[0].content", "must be a string"],
  ])("%j is a %i that names %s", async (more, status, param, words) => {
    const message = expect.stringContaining(words);
    await expect(chat("caa", more)).rejects.toMatchObject({ status, param, message, type: "invalid_request_error" });
  });

  test("what does not fit the context has the code that harnesses look for", async () => {
    const tooLong = { status: 400, code: "context_length_exceeded" };
    await expect(chat("base", { max_tokens: 8192 })).rejects.toMatchObject(tooLong);
    await expect(chat("base", { messages: [user("x".repeat(300_000))] })).rejects.toMatchObject(tooLong);
    await expect(complete("base", [[1], Array(9000).fill(1)])).rejects.toMatchObject({
      ...tooLong,
      param: "prompt[1]",
    });
  });

  test("fields that change nothing are accepted", async () => {
    const neutral = { frequency_penalty: 0, logit_bias: {}, tools: [], response_format: { type: "text" }, user: "ann" };
    expect(await said("caa", { ...neutral, audio: null, seed: null, stop: null })).toBe(await said("caa"));
  });

  test("a body that is too large, too deep or not JSON is refused", async () => {
    const statusOf = async (body, init?) => (await endpoint.post("/v1/completions", body, init)).status;
    expect(await statusOf(" ".repeat(5 << 20))).toBe(413);
    expect(await statusOf(`{"model":${"[".repeat(100_000)}${"]".repeat(100_000)}}`)).toBe(400);
    const chunked = { body: new Blob([" ".repeat(5 << 20)]).stream(), duplex: "half" };
    expect(await statusOf("", chunked)).toBe(413);
    expect(await statusOf("{")).toBe(400);
    expect(await statusOf(ENDLESS, { headers: { "content-type": "text/plain" } })).toBe(415);
    expect((await fetch(`${endpoint.url}/models/%E0`)).status).toBe(400);
    expect(await call("/v1/embeddings", {})).toMatchObject({ error: { code: "unknown_url" } });
  });
});

describe("under load", () => {
  const expectIdle = () =>
    eventually(async () => {
      expect(await server.metrics()).toMatchObject({ calls_in_progress: 0, queued_prompts: 0, running_sequences: 0 });
      expect(await endpoint.metrics()).toMatchObject({ http_requests_in_progress: 0 });
    });

  test("32 streams with different vectors each get what they get alone, up to a near-tie", async () => {
    const request = (model) => ({
      model,
      messages: HELLO,
      temperature: 0,
      max_tokens: 5,
      logprobs: true,
      top_logprobs: 2,
    });
    const streamed = async (model) =>
      (await openai.chat.completions.stream(request(model)).finalChatCompletion()).choices[0].logprobs.content;
    const names = Object.keys(VECTORS).slice(3);
    const together = await Promise.all(names.map(streamed));
    for (const [index, name] of names.entries()) {
      const alone = (await chat(name, request(name))).choices[0].logprobs.content;
      const fork = alone.findIndex(({ token }, place) => token !== together[index][place].token);
      if (fork >= 0) expect(alone[fork].logprob - alone[fork].top_logprobs[1].logprob).toBeLessThan(0.05);
      const shared = (tokens) => tokens.slice(0, fork < 0 ? undefined : fork).map(({ logprob }) => logprob);
      expect(shared(together[index])).toEqual(near(shared(alone)));
    }
    expect(new Set(together.map(([{ logprob }]) => logprob.toFixed(4))).size).toBe(32);
  });

  test("100 connections that are dropped at any stage leave nothing behind", async () => {
    const raw = (more) => {
      const body = JSON.stringify({ ...ENDLESS, ...more });
      const head = `POST /v1/completions HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json`;
      return `${head}\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
    };
    const stages = [
      { text: raw().slice(0, -10) },
      { text: raw() },
      { text: raw({ stream: false, n: 2 }) },
      { text: raw({ prompt: Array(40).fill("a") }) },
      // Pipelined, and so beyond the caller's share.
      { text: raw() + raw(), places: 32 },
    ];
    const FINISHED = 'call_seconds_count{method="Generate",code="OK"}';
    const finished = (await server.metrics())[FINISHED];
    for (const { text, places = 20 } of stages) {
      const sockets = Array.from({ length: 20 }, () => connect(Number(new URL(endpoint.url).port), "127.0.0.1"));
      for (const socket of sockets) socket.write(text);
      await eventually(async () => expect((await endpoint.metrics()).http_requests_in_progress).toBe(places));
      if (text === raw()) await Promise.all(sockets.map((socket) => once(socket, "data")));
      for (const socket of sockets) socket.destroy();
      await expectIdle();
    }
    const after = await endpoint.metrics();
    // Of the last stage's 40, the 8 beyond the share are refused, unless their connection is dropped first.
    const dropped = after['http_request_seconds_count{route="/v1/completions",status="499"}'];
    expect(dropped).toBeGreaterThanOrEqual(4 * 20 + 32);
    expect(dropped).toBeLessThanOrEqual(4 * 20 + 40);
    expect((await server.metrics())[FINISHED]).toBe(finished);
    expect((await chat("caa")).usage.completion_tokens).toBe(12);
  });

  test("seeded malformed bodies get an answer or a 4xx in OpenAI's form, and never end it", async () => {
    const valid = {
      "/v1/chat/completions": { model: "caa", messages: HELLO, max_tokens: 1, logprobs: true },
      "/v1/completions": { model: "deep", prompt: [[1, 2]], max_tokens: 1, echo: true, logprobs: 1 },
      "/tokenize": { prompt: "a" },
      "/detokenize": { tokens: [1] },
    };
    const keys =
      "model messages prompt tokens steering stop seed n top_p top_k logprobs stream_options tools tool_choice logit_bias __proto__";
    const leaf = fc.oneof(
      fc.jsonValue({ maxDepth: 2 }),
      fc.constantFrom(-1, 0, 1.5, 2 ** 32, 1e308, "", "\ud800", "\0", [], [[]]),
    );
    const role = fc.constantFrom("user", "assistant", "system", "tool");
    const value = fc.oneof(
      leaf,
      fc.array(leaf, { maxLength: 3 }),
      fc.array(fc.record({ role, content: leaf }), { maxLength: 3 }),
    );
    const edits = fc.array(fc.tuple(fc.constantFrom(...keys.split(" ")), value), { minLength: 1, maxLength: 2 });
    const damage = fc.option(fc.tuple(fc.nat(), fc.nat(255)), { freq: 2 });
    const property = fc.asyncProperty(
      fc.constantFrom(...Object.keys(valid)),
      edits,
      damage,
      async (path, edit, bytes) => {
        const body = Buffer.from(JSON.stringify({ ...valid[path], ...Object.fromEntries(edit) }));
        if (bytes) body[bytes[0] % body.length] = bytes[1];
        const response = await endpoint.post(path, body);
        const { error } = await response.json();
        expect([200, 400, 404], error?.message).toContain(response.status);
        if (!response.ok) expect(Object.keys(error)).toEqual(["message", "type", "param", "code"]);
      },
    );
    await fc.assert(property, { seed: 15, numRuns: Number(process.env.FAITHSTEER_FUZZ_RUNS) || 200 });
    await expectIdle();
  });
});
