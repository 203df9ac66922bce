import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { createChannel, createClient } from "nice-grpc";
import pLimit from "p-limit";
import { expect, onTestFinished, test, vi } from "vitest";
import { randomDirection } from "../../client/base/algebra.js";
import { range } from "../../client/base/numbers.js";
import { run, Study } from "../../client/index.js";
import { Region, SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { generate, score, textPrompt } from "../support/calls.js";
import { datasetOf, itemOf } from "../support/items.js";
import { eventually, expectGone } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";
import { tinyModel } from "../support/tiny-server.js";
import { IS_FULL, labModel, largestGap, show, TOLERANCE } from "./scale.js";
import { serve } from "./serve-process.js";

const scratch = scratchFolder();
const model = labModel();
const tiny = tinyModel();

function clientOf({ address }) {
  const channel = createChannel(address, undefined, { "grpc.enable_http_proxy": 0, "grpc.keepalive_time_ms": 100 });
  onTestFinished(() => channel.close());
  return createClient(SteeringServiceDefinition, channel);
}

/** A whole run, during whose clean pass `upset` is called once. */
async function runOn(servers, out: string, upset = () => {}) {
  const tasks = [{ name: "mine", data: datasetOf(range(60).map((row) => itemOf(row, row % 2))) }];
  const warnings = [];
  let reports = 0;
  const onEvent = ({ kind, phase, message }) => {
    if (kind === "warning") warnings.push(message);
    if (phase === "mine: clean" && ++reports === 2) upset();
  };
  const settings = { methods: ["caa"], layer: 1, alpha: 0.2, testSize: 32, stressors: ["role", "few-shot"] };
  const addresses = servers.map(({ address }) => address);
  const study = await Study.open({ servers: addresses, tasks, settings, out: scratch.path(out), onEvent });
  const [{ base, steered, stress }] = (await run(study).finally(() => study.close())).results;
  const log = readFileSync(scratch.path(out, "scores.jsonl"), "utf8").trim().split("\n");
  const scores = log.flatMap((line) => Object.keys(JSON.parse(line).scores ?? {})).length;
  return { p: [base, steered, stress.role].flatMap(({ p }) => p), scores, warnings: warnings.join("\n") };
}

test("a run outlives a killed replica, a killed engine and a frozen one, with no item lost or doubled", async () => {
  const [first, second] = await Promise.all([serve(model, "--stall-seconds", "2"), serve(model)]);
  const unbroken = await runOn([first, second], "unbroken");
  for (const replica of [first, second]) expect((await replica.metrics()).decoded_tokens_total).toBeGreaterThan(500);

  const oneLost = await runOn([first, second], "replica", () => second.child.kill("SIGKILL"));
  expect(oneLost.warnings).toContain(`Lost the server at ${second.address}`);
  await expectGone([second.enginePid]);
  const restarted = await runOn([first, second], "engine", () => process.kill(first.enginePid, "SIGKILL"));
  expect(restarted.warnings).toContain("The others do its share");
  expect((await first.metrics()).engine_restarts_total).toBe(1);
  expect(first.logged("engine restarted")).toHaveLength(1);

  const [{ enginePid }] = first.logged("engine restarted");
  const thawed = runOn([first], "frozen", () => process.kill(enginePid, "SIGSTOP"));
  await eventually(async () => expect((await fetch(`http://127.0.0.1:${first.metricsPort}/healthz`)).status).toBe(503));
  expect((await thawed).warnings).toContain("died or froze");
  expect(first.logged("engine died")[1].cause).toContain("was frozen for 2 s");
  await expectGone([enginePid]);

  for (const { p, scores } of [oneLost, restarted, await thawed]) {
    expect(scores).toBe(unbroken.scores);
    expect(largestGap(p, unbroken.p)).toBeLessThan(TOLERANCE);
    show(`after a kill: ${scores} scores, largest gap in p ${largestGap(p, unbroken.p).toFixed(4)}`);
  }
});

test("SIGTERM lets a call end, takes no new one, and exits with 0. The log holds no prompt and no token", async () => {
  const token = "a-secret-of-enough-length";
  const tokens = scratch.write("tokens.txt", `\ufeff# the lab\r\n\r\nsweeps : ${token}\r\n`);
  const server = await serve(tiny, "--tokens", tokens, "--log-level", "debug");
  vi.stubEnv("FAITHSTEER_CACHE", tiny.env.FAITHSTEER_CACHE);
  const taken = startTestServer({ model: tiny.model, port: Number(server.address.split(":")[1]) });
  await expect(taken.finally(() => vi.unstubAllEnvs())).rejects.toThrow(`Cannot listen on ${server.address}`);

  const options = { metadata: new Map([["authorization", [`Bearer ${token}`]]]) };
  const client = clientOf(server);
  process.kill(server.enginePid, "SIGSTOP");
  const answer = generate(client, { prompt: textPrompt("confidential"), maxTokens: 5 }, options);
  await eventually(async () => expect((await server.metrics()).queued_prompts).toBe(1));
  server.child.kill("SIGTERM");
  await eventually(() => expect(server.logged("draining")).toMatchObject([{ calls: 1 }]));
  expect((await fetch(`http://127.0.0.1:${server.metricsPort}/healthz`)).status).toBe(503);
  await expect(clientOf(server).getInfo({}, options)).rejects.toThrow("UNAVAILABLE");
  // The call must outlive its client's pings.
  await setTimeout(500);
  process.kill(server.enginePid, "SIGCONT");

  expect((await answer).finish).toBeGreaterThan(0);
  expect(await server.closed).toEqual([0, null]);
  expect(server.logged("call")).toMatchObject([
    { method: "GetInfo", code: "UNAVAILABLE" },
    { method: "Generate", code: "OK", user: "sweeps" },
  ]);
  expect(server.stdout + server.stderr).not.toMatch(/confidential|a-secret/);
});

test.runIf(IS_FULL)("memory is flat over 10,000 calls", async () => {
  const server = await serve(tiny);
  const client = clientOf(server);
  const conditions = [{}, { steering: [{ vector: 0, layer: 1, alpha: 1, region: Region.REGION_RESPONSE }] }];
  const call = (index: number) => score(client, [textPrompt(`${index}?`)], conditions, [randomDirection(64, index)]);
  const megabytes = [];
  for (const thousand of range(12)) {
    await pLimit(16).map(range(1000, 1000 * thousand), call);
    const sizes = execFileSync("ps", ["-o", "rss=", "-p", `${server.child.pid},${server.enginePid}`], {
      encoding: "utf8",
    });
    megabytes.push(Math.round(sizes.split(/\s+/).reduce((total, size) => total + Number(size), 0) / 1000));
  }
  show(`MB of both processes, after each 1,000 calls: ${megabytes.join(", ")}`);
  expect(Math.max(...megabytes.slice(7)) / Math.max(...megabytes.slice(2, 7))).toBeLessThan(1.05);
});
