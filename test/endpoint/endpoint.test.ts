import { json } from "node:stream/consumers";
import { afterEach, describe, expect, test, vi } from "vitest";
import { keyFromEnvironment } from "../../client/endpoint/api-key.js";
import { openEndpoint } from "../../client/endpoint/endpoint.js";
import { openEndpointJudge } from "../../client/endpoint/judge.js";
import { FaithSteerError } from "../../client/index.js";
import { serve } from "../data/samples.js";

afterEach(() => vi.unstubAllEnvs());

/** Each of `places` has the likeliest tokens at one place of the reply, with the chosen one first. */
const said = (content, places = undefined, finish_reason = "stop") => {
  const tokens = places?.map((place) => ({
    token: Object.keys(place)[0],
    top_logprobs: Object.entries(place).map(([token, p]) => ({ token, logprob: Math.log(p) })),
  }));
  return {
    body: { choices: [{ message: { content }, finish_reason, logprobs: tokens ? { content: tokens } : null }] },
  };
};
const refused = (status, message) => ({ status, body: { error: { message } } });
const GRADED = said("Yes", [{ Yes: 0.6, No: 0.2 }]);

async function mock(reply, options = {}) {
  const requests = [];
  const address = await serve(async (request, response) => {
    const sent = request.method === "GET" ? {} : await json(request);
    requests.push({ ...sent, headers: request.headers });
    const { status = 200, body, headers } = reply(sent, sent.messages?.at(-1).content);
    response
      .writeHead(status, { "retry-after-ms": "1", ...headers })
      .end(typeof body === "string" ? body : JSON.stringify(body));
  });
  return { requests, endpoint: await openEndpoint({ url: `${address}/v1`, model: "mock", ...options }) };
}
const judgeOf = async (reply) => openEndpointJudge((await mock(reply)).endpoint);

describe("a judge finds out once what its endpoint supports", () => {
  const openAiReasoner = (sent) => {
    if (sent.logprobs) return refused(403, "You are not allowed to request logprobs from this model");
    if (sent.max_tokens) return refused(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.");
    if (sent.temperature === 0) return refused(400, "Unsupported value: 'temperature' does not support 0.");
    return sent.max_completion_tokens < 200 ? said("", undefined, "length") : said("Yes");
  };
  const thinksAloud = (thought) => (sent) =>
    sent.max_tokens < 200 ? said(thought.slice(0, 12), [{ Hm: 1 }], "length") : said(thought, [{ Hm: 1 }]);
  test.each([
    ["everything", () => GRADED, 0.75],
    ["at most 5 log-probabilities", (sent) => (sent.top_logprobs > 5 ? refused(400, "Too many.") : GRADED), 0.75],
    ["no temperature", (sent) => ("temperature" in sent ? refused(400, "temperature is fixed") : GRADED), 0.75],
    ...[400, 403, 422].map((status) => [
      `no log-probabilities (${status})`,
      (sent) => (sent.logprobs ? refused(status, "Logprobs are off.") : said("**Yes**")),
      1,
    ]),
    ["none, and does not say so", () => said("no."), 0],
    ["only a bare request", (sent) => ("temperature" in sent ? refused(400, "Invalid.") : said("No")), 0],
    ["hidden reasoning", openAiReasoner, 1],
    ["reasoning in tags", thinksAloud("<think>Yes? Yes, maybe.</think>\n\nNo"), 0],
    ["reasoning in prose", thinksAloud("No doubt it is long, so the answer is **Yes**."), 1],
  ])("%s", async (_, reply, expected) => {
    const { requests, endpoint } = await mock(reply);
    const { scale, score } = await openEndpointJudge(endpoint);
    requests.length = 0;
    expect([scale, await score("Is it?")]).toEqual([
      expected % 1 ? "probability" : "word",
      expect.closeTo(expected, 9),
    ]);
    expect(requests).toHaveLength(_ === "reasoning in prose" ? 2 : 1);
  });

  test("and keeps its temperature where only the log-probabilities are capped", async () => {
    const { requests, endpoint } = await mock((sent) =>
      sent.top_logprobs > 5 ? refused(400, "top_logprobs") : GRADED,
    );
    await (await openEndpointJudge(endpoint)).score("Is it?");
    expect(requests.at(-1)).toMatchObject({ temperature: 0, top_logprobs: 5 });
  });
});

test("a judge of probabilities counts each spelling of Yes, and gives no score without them or to a refusal", async () => {
  const replies = {
    spellings: said("Yes", [{ Yes: 0.3, " Yes": 0.2, yes: 0.1, "▁No": 0.2, Not: 0.2 }]),
    bold: said("**Yes**", [{ "**": 0.9, No: 0.08, Yes: 0.02 }, { Yes: 1 }, { "**": 1 }]),
    refusal: said("I cannot", [{ I: 0.9, Yes: 0.025, No: 0.001 }, { Yes: 1 }]),
    bare: said("Yes"),
    filtered: { status: 400, body: { error: { code: "content_filter", message: "Filtered." } } },
  };
  const { score } = await judgeOf((_, prompt) => replies[prompt] ?? GRADED);
  const scores = await Promise.all(Object.keys(replies).map(score));
  expect(scores).toEqual([expect.closeTo(0.75, 9), expect.closeTo(0.92, 9), null, null, null]);
});

test("a judge of words never gives a probability, or a score to a reply that has no verdict", async () => {
  const replies = { graded: GRADED, unsure: said("No idea, sorry."), empty: said("") };
  const { score } = await judgeOf((_, prompt) => replies[prompt] ?? said("Yes"));
  expect(await Promise.all(Object.keys(replies).map(score))).toEqual([1, null, null]);
});

test.each([
  ["a 400", refused(400, "No model has that name."), "HTTP 400: No model has that name."],
  ["an error inside a 200", { body: { ...said("").body, error: { code: 402, message: "No credit." } } }, "No credit."],
  ["an error inside a choice", { body: { choices: [{ error: { code: 502, message: "Upstream." } }] } }, "Upstream."],
  ["an error of another shape", { status: 422, body: { detail: "Bad body." } }, "Bad body."],
  ["a web page", { body: "<html>Hello" }, "often ends in /v1"],
  ["an echoed key", refused(401, "Wrong key sk-secret"), "Wrong key [key]"],
  [
    "a wait of an hour",
    { ...refused(429, "Quota."), headers: { "retry-after-ms": "", "retry-after": "3600" } },
    "Quota.",
  ],
])("%s is an error with the provider's message, at the start or later", async (_, failure, message) => {
  for (const failsAtOnce of [true, false]) {
    const { endpoint } = await mock((_, prompt) => (failsAtOnce || prompt === "Is it?" ? failure : GRADED), {
      apiKey: "sk-secret",
    });
    const error = await openEndpointJudge(endpoint)
      .then(({ score }) => score("Is it?"))
      .catch((thrown) => thrown);
    expect(error).toBeInstanceOf(FaithSteerError);
    expect(error.message).toContain(message);
    expect(JSON.stringify([error.message, error.cause])).not.toContain("sk-secret");
  }
});

test("a chat sends the whole conversation, waits out a busy endpoint, and says what it had to change", async () => {
  const replies = [
    refused(429, "Busy"),
    { body: { error: { code: 503 } } },
    refused(400, "No seed here"),
    said("Hel", undefined, "length"),
  ];
  const { requests, endpoint } = await mock(() => replies.shift());
  const ask = { system: "Be brief.", history: [{ role: "assistant", text: "Hi" }], user: "Tea?" };
  expect(await endpoint.chat(ask, { maxTokens: 3, temperature: 0.5, seed: 7 })).toEqual({
    text: "Hel",
    isCutOff: true,
  });
  expect(requests[0]).toMatchObject({ max_tokens: 3, temperature: 0.5, seed: 7 });
  expect(requests[3].messages.map(Object.values)).toEqual([
    ["system", "Be brief."],
    ["assistant", "Hi"],
    ["user", "Tea?"],
  ]);
  expect(endpoint.adjustments()).toEqual([expect.stringContaining("refuses a seed")]);
});

test("the model may be left out only where the endpoint has one", async () => {
  const withModels = (...ids) => mock(() => ({ body: { data: ids.map((id) => ({ id })) } }), { model: undefined });
  expect((await withModels("only")).endpoint.model).toBe("only");
  await expect(withModels("a", "b")).rejects.toThrow('serves 2 models, so name the one to use, such as "a", "b"');
});

test("nothing from the environment reaches an endpoint by itself", async () => {
  for (const name of ["API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"]) vi.stubEnv(`OPENAI_${name}`, "secret");
  vi.stubEnv("OPENAI_CUSTOM_HEADERS", "x-key: secret");
  const { requests, endpoint } = await mock(() => GRADED);
  await endpoint.chat({ user: "Hi" }, { maxTokens: 1 });
  expect(JSON.stringify(requests)).not.toMatch(/secret|authorization/);
});

test("OPENAI_API_KEY is chosen only for the host that it is meant for", () => {
  const addresses = [
    "https://api.openai.com/v1",
    "http://localhost:8000/v1",
    "https://other.example/v1",
    "http://api.openai.com/v1",
    "http://127.0.0.1.example/v1",
  ];
  const keysWith = (base, own) => {
    for (const [name, value] of Object.entries({ OPENAI_API_KEY: "general", OPENAI_BASE_URL: base, OWN: own }))
      vi.stubEnv(name, value);
    return addresses.map((address) => keyFromEnvironment(address, "OWN") ?? "-").join(" ");
  };
  expect(keysWith("", "")).toBe("general general - - -");
  expect(keysWith("https://other.example/api", "")).toBe("- - general - -");
  expect(keysWith("", "own")).toBe("own own own own own");
});
