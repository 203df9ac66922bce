// Builds the first release from this repository's history, and has each side talk to today's other side.
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { createChannel, createClient } from "nice-grpc";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Connection } from "../../client/connection/connection.js";
import { floatsToBytes } from "../../proto/float32.js";
import { OperationKind, Region, Role, SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { score, textPrompt } from "../support/calls.js";
import { scratchFolder } from "../support/scratch.js";
import { TINY_WIDTH, tinyModel, tinyServer } from "../support/tiny-server.js";

const RELEASE = "779a70d";

describe.skipIf(spawnSync("git", ["cat-file", "-e", RELEASE]).status !== 0)(`with the release at ${RELEASE}`, () => {
  const scratch = scratchFolder();
  const [bin, model] = [scratch.path("old/cli/bin.js"), tinyModel()];
  const current = tinyServer({}, model);
  const startOld = (...args: string[]) => spawn(process.execPath, [bin, ...args], { env: { ...process.env, ...model.env } });
  let [server, oldAddress, connection] = [];

  beforeAll(async () => {
    const cwd = scratch.path("old");
    mkdirSync(cwd);
    execFileSync("tar", ["-x"], { cwd, input: execFileSync("git", ["archive", RELEASE], { maxBuffer: 1e8 }) });
    symlinkSync(resolve("node_modules"), join(cwd, "node_modules"));
    execFileSync(resolve("node_modules/.bin/tsc"), ["--noCheck", "--declaration", "false"], { cwd });
    server = startOld("serve", "--model", model.model, "--port", "0", "--threads", "1");
    const [line] = await once(createInterface(server.stdout), "line");
    oldAddress = JSON.parse(line).address;
    connection = await Connection.open({ servers: [oldAddress] });
  });
  afterAll(() => {
    connection?.close();
    server?.kill();
  });

  const prompt = textPrompt("Is ice cold?");
  const vector = new Float32Array(TINY_WIDTH).fill(1);
  const operation = { kind: OperationKind.OPERATION_KIND_ABLATE, region: Region.REGION_ALL };
  const ablating = { steering: [{ layer: 1, alpha: 1, operation }] };
  const scoring = { prompts: [prompt], conditions: [{}], vectors: [floatsToBytes(vector)] };
  const send = (method: string, request) =>
    connection.call((client, options) => {
      const answer = client[method](request, options);
      return answer[Symbol.asyncIterator]?.().next() ?? answer;
    });

  test("its server has today's fingerprint and scores", async () => {
    const conditions = [{}, { steering: [{ layer: 1, alpha: 1, region: Region.REGION_RESPONSE }] }];
    const [old] = await connection.call((client, options) => score(client, [prompt], conditions, [vector], options));
    const [now] = await score(current.client, [prompt], conditions, [vector]);
    expect(now.map(({ p }) => p[0])).toEqual(old.map(({ p }) => expect.closeTo(p[0], 3)));
    expect(connection.info.fingerprint).toBe((await current.client.getInfo({})).fingerprint);
  });

  test.for([
    ["ablate", "score", { ...scoring, conditions: [ablating] }],
    ["ablate", "capture", { ...scoring, ...ablating, layers: [1] }],
    ["ablate", "generate", { ...scoring, ...ablating, prompt, maxTokens: 1 }],
    ["history", "tokenize", { prompts: [{ history: [{ role: Role.ROLE_USER, text: "?" }] }] }],
    ["literal", "score", { ...scoring, prompts: [{ text: { ...prompt.text, literal: true } }] }],
    ["mean", "capture", { ...scoring, layers: [1], answerMean: true }],
    ["log-probabilities", "score", { ...scoring, continuation: {} }],
    ["log-probabilities", "generate", { prompt, maxTokens: 1, alternatives: 0 }],
    ["distribution", "score", { ...scoring, conditions: [{ distribution: true }] }],
    ["several answers", "generate", { prompt, maxTokens: 1, answers: [{}] }],
    ["plain text", "transcribe", { passages: [{ text: "?" }] }],
  ])("its server refuses %s in %s, and the client says what to upgrade", async ([feature, method, request]) => {
    await expect(send(method, request)).rejects.toThrow(new RegExp(`too old for .*${feature}.* Upgrade .* server`));
  });

  test("its server refuses an operation even from a client with no guard", async () => {
    expect(() => connection.requireProtocol2("this")).toThrow("too old for this");
    const channel = createChannel(oldAddress, undefined, { "grpc.enable_http_proxy": 0 });
    await expect(score(createClient(SteeringServiceDefinition, channel), [prompt], [ablating], [vector]).finally(() => channel.close())).rejects.toThrow("positions: must be one of");
  });

  test("its client finishes a run on today's server", async () => {
    const flags = ["--limit", "4", "--methods", "caa", "--stressors", "none", "--capability", "none", "--layer", "1"];
    const client = startOld("run", "--server", current.address, "--out", scratch.path("run"), "--json", ...flags);
    const [stdout, stderr] = await Promise.all([text(client.stdout), text(client.stderr)]);
    expect(stdout, stderr).toContain("results");
    expect(JSON.parse(stdout).results[0].steered.p).toHaveLength(4);
  });
});
