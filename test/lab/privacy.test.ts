// What one user of a shared server can learn about another, or take from another.
import { once } from "node:events";
import { get } from "node:http";
import { createChannel, createClient, Metadata, Status } from "nice-grpc";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { range } from "../../client/base/numbers.js";
import { startGateway } from "../../gateway/index.js";
import { SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { hostChecker } from "../../server/access/host-header.js";
import { ENDLESS, post, tinyChatModel } from "../gateway/endpoint.js";
import { eventually } from "../support/processes.js";
import { tinyServer } from "../support/tiny-server.js";

const tokenOf = (name: string) => `${name}-0123456789abcdef`;
const tokensOf = (...names: string[]) => Object.fromEntries(names.map((name) => [tokenOf(name), name]));
const bearer = (name: string) => ({ authorization: `Bearer ${tokenOf(name)}` });
const as = (name: string, label?: string) => ({
  metadata: Metadata({ ...bearer(name), ...(label && { "faithsteer-client": label }) }),
});
const listening = { host: "127.0.0.1", port: 0, vectors: [], tokens: tokensOf("ann", "bob") };
const gateways = {};
const front = async (connect, registry) => {
  gateways["in the server"] = await startGateway({ ...listening, connect, embedded: { registry } });
  return gateways["in the server"];
};
// Four calls for each client.
const server = tinyServer({ queue: 16, tokens: tokensOf("ann", "bob", "gateway"), front }, tinyChatModel());

beforeAll(async () => {
  const connect = { servers: [server.address], token: tokenOf("gateway") };
  gateways["by itself"] = await startGateway({ ...listening, connect });
});
afterAll(() => gateways["by itself"].stop());

const LENGTH = 40;
let prompts = 0;
const newPrompt = () => [10 + prompts++, ...range(LENGTH - 1, 50)];
const isIdle = () => eventually(async () => expect((await server.metrics()).calls_in_progress).toBe(0));

async function costOverGrpc(tokens: number[], options) {
  const request = { prompts: [{ tokenized: { tokens, responseStart: 0, labelTokens: [20, 21] } }], conditions: [{}] };
  for await (const { decodedTokens } of server.client.score(request, options)) return decodedTokens;
}

function startEndless(client, options) {
  const leave = new AbortController();
  onTestFinished(() => leave.abort());
  const endless = { prompt: { text: { user: "Go on" } }, maxTokens: 8000 };
  const first = client
    .generate(endless, { ...options, signal: leave.signal })
    [Symbol.asyncIterator]()
    .next();
  return first.then(
    () => "OK",
    ({ code }) => Status[code],
  );
}

describe("over gRPC", () => {
  test("a token's prompt is cached for that token only", async () => {
    const tokens = newPrompt();
    const costs = [];
    for (const name of ["ann", "bob", "ann"]) costs.push(await costOverGrpc(tokens, as(name)));
    expect(costs).toEqual([LENGTH, LENGTH, 1]);
  });

  test("two tokens that send one prompt at the same moment each decode all of it", async () => {
    const tokens = newPrompt();
    expect(await Promise.all(["ann", "bob"].map((name) => costOverGrpc(tokens, as(name))))).toEqual([LENGTH, LENGTH]);
  });

  test("a token has one client's places, whatever names and connections it uses", async () => {
    await isIdle();
    const codes = range(6).map((index) => {
      const options = { "grpc.enable_http_proxy": 0, "grpc.use_local_subchannel_pool": 1 };
      const channel = createChannel(server.address, undefined, options);
      onTestFinished(() => channel.close());
      return startEndless(
        createClient(SteeringServiceDefinition, channel),
        as("ann", index % 2 ? `${index}` : undefined),
      );
    });
    expect((await Promise.all(codes)).sort()).toEqual([...Array(4).fill("OK"), ...Array(2).fill("RESOURCE_EXHAUSTED")]);
    const overHttp = (name) =>
      post(`${gateways["in the server"].url}/completions`, { ...ENDLESS, max_tokens: 1 }, { headers: bearer(name) });
    expect([(await overHttp("ann")).status, (await overHttp("bob")).status]).toEqual([429, 200]);
  });
});

describe.each(["in the server", "by itself"])("through a gateway %s", (kind) => {
  const complete = (name: string, body, init = {}) =>
    post(`${gateways[kind].url}/completions`, { ...ENDLESS, ...body }, { headers: bearer(name), ...init });

  test("a token's prompt is cached for that token only, and not for another who holds the gateway's token", async () => {
    await isIdle();
    const prompt = newPrompt();
    const costs = [];
    for (const name of ["ann", "bob", "ann"]) {
      const before = (await server.metrics()).decoded_tokens_total;
      await (await complete(name, { prompt, max_tokens: 1, add_special_tokens: false })).text();
      costs.push((await server.metrics()).decoded_tokens_total - before);
    }
    expect(costs).toEqual([LENGTH, LENGTH, 1]);
    for (const label of [undefined, "ann"]) expect(await costOverGrpc(prompt, as("gateway", label))).toBe(LENGTH);
  });

  test("a request makes the same calls, whether or not another token has sent its words", async () => {
    const request = { prompt: newPrompt(), max_tokens: 0, echo: true, logprobs: 0 };
    const calls = async () => {
      await isIdle();
      return (await server.metrics())['call_seconds_count{method="Transcribe",code="OK"}'];
    };
    const counts = [await calls()];
    for (const name of ["ann", "bob"]) {
      await (await complete(name, request)).text();
      counts.push(await calls());
    }
    expect(counts[2] - counts[1]).toBe(counts[1] - counts[0]);
  });

  test("a token that sends all it may leaves places for another", async () => {
    await isIdle();
    const leave = new AbortController();
    onTestFinished(() => leave.abort());
    const held = range(6).map(() => complete("ann", {}, { signal: leave.signal }).catch(() => {}));
    await Promise.race(held);
    await eventually(async () => expect((await complete("ann", { max_tokens: 0 })).status).toBe(429));
    expect((await complete("bob", { max_tokens: 1 })).status).toBe(200);
  });
});

describe("the metrics port", () => {
  test("on loopback answers only to a loopback name", async () => {
    const statusAs = async (host: string) =>
      (await once(get(`http://127.0.0.1:${server.metricsPort}/metrics`, { headers: { host } }), "response"))[0].resume()
        .statusCode;
    const hosts = ["page.example", "127.0.0.1.page.example:9090", "localhost:9090", "[::1]:9090"];
    expect(await Promise.all(hosts.map(statusAs))).toEqual([403, 403, 200, 200]);
  });

  test("beyond loopback answers to addresses, its own names and probes, but to no other domain", () => {
    const isOwnName = hostChecker({ host: "gpu1.example.org" });
    const own = ["10.0.0.7:9090", "[fd00::7]:9090", "server:9090", "GPU1.example.org", undefined];
    expect(own.filter((header) => !isOwnName(header))).toEqual([]);
    expect(["page.example:9090", "10.0.0.7.page.example", "page.example.", ""].filter(isOwnName)).toEqual([]);
  });
});
