import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { get } from "node:http";
import { connect, createServer } from "node:net";
import { pino } from "pino";
import { Agent, request } from "undici";
import { describe, expect, onTestFinished, test } from "vitest";
import { asClient } from "../support/calls.js";
import { eventually } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";
import { ENDLESS, openEndpoint, tinyChatModel } from "./endpoint.js";

const scratch = scratchFolder();
// Two calls for each client.
const server = tinyServer({ queue: 8 }, tinyChatModel());
const SHORT = { model: "base", prompt: "A secret prompt", temperature: 0, max_tokens: 2 };
const tokenOf = (name: string) => `${name}-0123456789abcdef`;
const TOKENS = Object.fromEntries(["ann", "bob"].map((name) => [tokenOf(name), name]));
const as = (name: string) => ({ headers: { authorization: `Bearer ${tokenOf(name)}` } });

async function open(options = {}, connection = {}) {
  const endpoint = await openEndpoint({ servers: [server.address], ...connection }, [], options);
  onTestFinished(async () => {
    await endpoint.stop();
    await eventually(async () => expect((await server.metrics()).calls_in_progress).toBe(0));
  });
  return { ...endpoint, complete: (body, init?) => endpoint.post("/v1/completions", body, init) };
}

test("every route needs a token, and the log holds the token's name but no prompt and no token", async () => {
  let logged = "";
  const log = pino({ level: "debug" }, { write: (line) => (logged += line) });
  const { url, complete, openai } = await open({ tokens: TOKENS, log });
  await expect(openai.models.list()).rejects.toMatchObject({ status: 401, code: "invalid_api_key" });
  expect((await fetch(new URL("/tokenizer_info", url))).status).toBe(401);
  expect((await complete(SHORT)).status).toBe(401);
  expect((await complete(SHORT, as("ann"))).status).toBe(200);
  for (const body of [{ ...SHORT, model: "secret" }, { ...SHORT, secret: 1 }, "secret"])
    await complete(body, as("ann"));
  await fetch(`${url}/secret?secret`, as("ann"));
  await eventually(() => expect(logged.match(/"user":"ann"/g)).toHaveLength(5));
  expect(logged).not.toMatch(/secret|0123456789abcdef/);
});

test("it stays on loopback without authentication, where no web page can use it", async () => {
  await expect(open({ host: "0.0.0.0" })).rejects.toThrow("--allow-unauthenticated");
  const { url, complete } = await open();
  for (const origin of ["https://page.example", "http://127.0.0.1:1", "null"]) {
    const response = await complete(SHORT, { headers: { origin } });
    expect([response.status, response.headers.get("access-control-allow-origin")]).toEqual([403, null]);
  }
  const statusAs = async (host: string) =>
    (await once(get(`${url}/models`, { headers: { host } }), "response"))[0].resume().statusCode;
  const hosts = ["page.example", "127.0.0.1.page.example", "localhost:8000", "[::1]:8000"];
  expect(await Promise.all(hosts.map(statusAs))).toEqual([403, 403, 200, 200]);
});

test("with mutual TLS only a member's certificate gets in", async () => {
  const [own, member, stranger] = ["own", "member", "stranger"].map((name) => {
    const [cert, key] = ["pem", "key"].map((extension) => scratch.path(`${name}.${extension}`));
    const options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...options.split(" "), "-subj", `/CN=${name}`, "-out", cert, "-keyout", key], {
      stdio: "pipe",
    });
    return { cert: readFileSync(cert, "utf8"), key: readFileSync(key, "utf8") };
  });
  const { url } = await open({ tls: { ...own, clientCa: member.cert } });
  const list = (identity) =>
    request(`${url}/models`, { dispatcher: new Agent({ connect: { ca: own.cert, ...identity } }) });
  expect((await list(member)).statusCode).toBe(200);
  await expect(list(stranger)).rejects.toThrow();
  await expect(list({})).rejects.toThrow();
});

describe("sharing", () => {
  test("a token that has its share gets 429 with Retry-After, while another is served", async () => {
    const { complete } = await open({ tokens: TOKENS });
    const held = [await complete(ENDLESS, as("ann")), await complete(ENDLESS, as("ann"))];
    const renamed = { headers: { ...as("ann").headers, "faithsteer-client": "another" } };
    const refused = await complete(SHORT, renamed);
    expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "1"]);
    expect(await refused.json()).toMatchObject({
      error: { type: "rate_limit_error", message: expect.stringContaining("limit of 2") },
    });
    expect((await complete(SHORT, as("bob"))).status).toBe(200);
    await held[0].body.cancel();
    await eventually(async () => expect((await complete(SHORT, as("ann"))).status).toBe(200));
  });

  test("a batch that is larger than the caller's share waits for its own turns", async () => {
    const { complete } = await open();
    const response = await complete({ ...SHORT, prompt: Array(6).fill([5, 6]), echo: true, logprobs: 1 });
    expect((await response.json()).choices).toHaveLength(6);
  });

  test("servers that gRPC clients have filled mean 429 too", async () => {
    const { complete } = await open();
    const leave = new AbortController();
    const filling = [...Array(8).keys()].map((index) => {
      const endless = { prompt: { text: { user: "Go on" } }, maxTokens: 8000 };
      const options = { ...asClient(`client ${index}`), signal: leave.signal };
      return server.client.generate(endless, options)[Symbol.asyncIterator]().next();
    });
    await Promise.all(filling);
    const refused = await complete({ ...SHORT, stream: true });
    leave.abort();
    expect([refused.status, refused.headers.has("retry-after")]).toEqual([429, true]);
  });
});

test("draining refuses new requests, and lets a stream end", async () => {
  const { complete, stop, metricsPort } = await open();
  const holding = await complete(ENDLESS);
  const stream = await complete({ ...ENDLESS, max_tokens: 40 });
  const stopped = stop(600);
  expect((await complete(SHORT)).status).toBe(503);
  expect((await fetch(`http://127.0.0.1:${metricsPort}/healthz`)).status).toBe(503);
  expect(await stream.text()).toMatch(/"finish_reason":"length".*\n\ndata: \[DONE\]\n\n$/);
  await holding.body.cancel();
  await stopped;
});

describe("when a server is lost", () => {
  /** Another address of the same server, which the test can take away. */
  async function relay() {
    const sockets = [];
    const listener = createServer((near) => {
      const far = connect(Number(server.address.split(":")[1]), "127.0.0.1");
      sockets.push(...[near, far].map((socket) => socket.on("error", () => {})));
      near.pipe(far).pipe(near);
    });
    await once(listener.listen(0, "127.0.0.1"), "listening");
    const cut = () => {
      listener.close();
      for (const socket of sockets) socket.destroy();
    };
    return { address: `127.0.0.1:${listener.address().port}`, cut };
  }

  async function read(openai, request, onFirst = () => {}) {
    let text = "";
    for await (const { choices } of await openai.completions.create(request)) {
      if (text === "") onFirst();
      text += choices[0].text;
    }
    return text;
  }

  test("a stream goes on at another, with no token lost or repeated", async () => {
    const { address, cut } = await relay();
    const warnings = [];
    const log = pino({ level: "warn" }, { write: (line) => warnings.push(line) });
    const { openai } = await open({ log }, { servers: [address, server.address] });
    const request = { ...ENDLESS, max_tokens: 60 };
    expect(await read(openai, request, cut)).toBe(await read(openai, request));
    expect(warnings.join()).toContain("Lost the server");
  });

  test("with none left, a stream ends in an error and a request gets 503", async () => {
    const { address, cut } = await relay();
    const { openai, complete } = await open({}, { servers: [address], retrySeconds: 0 });
    await expect(read(openai, ENDLESS, cut)).rejects.toMatchObject({ code: "upstream_unavailable" });
    expect((await complete(SHORT)).status).toBe(503);
  });
});
