import dns from "node:dns/promises";
import { syncBuiltinESMExports } from "node:module";
import { createServer, ServerError, Status } from "nice-grpc";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { range } from "../../client/base/numbers.js";
import { Connection } from "../../client/connection/connection.js";
import { run, Study } from "../../client/index.js";
import { PROTOCOL } from "../../proto/conventions.js";
import { SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { limitsFor } from "../../server/rpc/served-model.js";
import { score } from "../support/calls.js";
import { datasetOf, itemOf } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyModel, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const tokenize = (client, options) => client.tokenize({ prompts: [{ user: "?" }] }, options);

/** A server with no model, for what a real one does too rarely. */
async function mockServer({ protocols = [PROTOCOL] } = {}, onCall = (_context) => ({}), address = "127.0.0.1:0") {
  // Each call takes the next of `protocols`, as behind a balancer, and the last one stays.
  const server = createServer().use(async function* (call, context) {
    const protocol = protocols.length > 1 ? protocols.shift() : protocols[0];
    if (protocol) context.header.set("faithsteer-protocol", `${protocol}`);
    return yield* call.next(call.request, context);
  });
  const getInfo = async () => ({ fingerprint: "f", limits: limitsFor(8) });
  const { methods, ...service } = SteeringServiceDefinition;
  const calls = {
    getInfo,
    tokenize: async (_, context) => onCall(context),
    async *score() {
      yield {};
    },
  };
  server.add(
    { ...service, methods: { getInfo: methods.getInfo, tokenize: methods.tokenize, score: methods.score } },
    calls,
  );
  onTestFinished(() => server.forceShutdown());
  return `127.0.0.1:${await server.listen(address)}`;
}

async function open(...servers: string[]) {
  const connection = await Connection.open({ servers, retrySeconds: 0.3 });
  onTestFinished(() => connection.close());
  return connection;
}

test("a server that is older than the client is refused, at the start and on any later call", async () => {
  const upgrade = "is older than this client. Upgrade FaithSteer on the server";
  for (const older of [undefined, PROTOCOL - 1]) {
    await expect(open(await mockServer({ protocols: [older] }))).rejects.toThrow(upgrade);
    const connection = await open(await mockServer({ protocols: [PROTOCOL + 1, older] }));
    await expect(connection.call(tokenize)).rejects.toThrow(upgrade);
    await expect(connection.call((client, options) => score(client, [], [], [], options))).rejects.toThrow(upgrade);
  }
});

test("a name is connected to afresh after five minutes, and a call in progress goes on", async () => {
  const held = [];
  const address = await mockServer({}, ({ peer }) => new Promise((resolve) => held.push({ peer, resolve })));
  const connection = await open(address.replace("127.0.0.1", "localhost"));
  const first = connection.call(tokenize);
  await vi.waitFor(() => expect(held).toHaveLength(1));
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 301_000);
  const second = connection.call(tokenize);
  await vi.waitFor(() => expect(held).toHaveLength(2), 5000).finally(() => now.mockRestore());
  for (const { resolve } of held) resolve({});
  expect(await Promise.all([first, second])).toEqual([{ prompts: [] }, { prompts: [] }]);
  expect(held[1].peer).not.toBe(held[0].peer);
});

test("a call that keeps crashing the engine is tried three times", async () => {
  const crash = vi.fn(({ trailer }) => {
    trailer.set("faithsteer-crash", "1");
    throw new ServerError(Status.UNAVAILABLE, "died");
  });
  await expect((await open(await mockServer({}, crash))).call(tokenize)).rejects.toThrow("died 3 times");
  expect(crash).toHaveBeenCalledTimes(3);
});

test("a server that answers nothing is named after a minute, and its call goes on", async () => {
  const [held, warn] = [[], vi.fn()];
  const address = await mockServer({}, () => new Promise((resolve) => held.push(resolve)));
  const connection = await Connection.open({ servers: [address] }, warn);
  onTestFinished(() => connection.close());
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const answer = connection.call(tokenize);
  while (held.length === 0) await new Promise(setImmediate);
  vi.advanceTimersByTime(59_000);
  expect(warn).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1000);
  expect(warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining(`${address} has answered nothing for 60 s`));
  held[0]({});
  expect(await answer).toEqual({ prompts: [] });
});

test("a server that stays lost is given up", async () => {
  const lost = vi.fn(() => {
    throw new ServerError(Status.UNAVAILABLE, "gone");
  });
  await expect((await open(await mockServer({}, lost))).call(tokenize)).rejects.toThrow("cannot be reached (gone)");
  expect(lost.mock.calls.length).toBeGreaterThan(1);
});

test("one name with two records keeps both servers busy", async () => {
  const [first, second] = [vi.fn(() => ({})), vi.fn(() => ({}))];
  const port = (await mockServer({}, first)).split(":")[1];
  await mockServer({}, second, `127.0.0.2:${port}`);
  const lookup = vi.spyOn(dns, "lookup").mockResolvedValue([1, 2].map((i) => ({ address: `127.0.0.${i}`, family: 4 })));
  syncBuiltinESMExports();
  onTestFinished(() => lookup.mockRestore());
  const connection = await open(`localhost:${port}`);
  expect(connection.parallel).toBe(8);
  await Promise.all(range(40).map(() => connection.call(tokenize)));
  expect(Math.min(first.mock.calls.length, second.mock.calls.length)).toBeGreaterThan(10);
});

describe("on the real engine", () => {
  const model = tinyModel();
  const cramped = tinyServer({ queue: 1 }, model);
  const other = tinyServer({ precision: "f32" }, model);

  test("servers of different models are not mixed, at the start or later", async () => {
    await expect(open(cramped.address, other.address)).rejects.toThrow(/fingerprints differ.* in f16.* in f32/);
    const behindBalancer = (_, options) => tokenize(other.client, options);
    await expect((await open(cramped.address)).call(behindBalancer)).rejects.toThrow("fingerprints differ");
  });

  test("a run waits its turn at an overloaded server", async () => {
    const tasks = [{ name: "mine", data: datasetOf(range(20).map((row) => itemOf(row, row % 2))) }];
    const settings = { methods: ["caa"], layer: 1, alpha: 0.2, stressors: [], controls: "none" };
    const options = { servers: [cramped.address], parallel: 3, retrySeconds: 0, out: scratch.path("run") };
    const study = await Study.open({ ...options, tasks, settings });
    expect((await run(study).finally(() => study.close())).results[0].steered.p).toHaveLength(4);
    expect(Object.keys(await cramped.metrics()).join()).toContain("RESOURCE_EXHAUSTED");
  });
});
