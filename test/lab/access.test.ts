import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { Client, credentials, Metadata, status } from "@grpc/grpc-js";
import fc from "fast-check";
import { ServerReflectionService } from "nice-grpc-server-reflection";
import { describe, expect, test } from "vitest";
import { randomDirection } from "../../client/base/algebra.js";
import { Connection } from "../../client/connection/connection.js";
import { proveSteering } from "../../client/scoring/prove-steering.js";
import { floatsToBytes } from "../../proto/float32.js";
import { SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { parseTokens } from "../../server/access/tokens.js";
import { startServer } from "../../server/startup/start-server.js";
import { asClient, textPrompt } from "../support/calls.js";
import { runCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { TINY_WIDTH, tinyModel, tinyServer } from "../support/tiny-server.js";
import { IS_FULL, show } from "./scale.js";

const TOKEN = "0123456789abcdef-right";
const scratch = scratchFolder();
const model = tinyModel();
const METHODS = Object.values(SteeringServiceDefinition.methods);

describe("with tokens", () => {
  const server = tinyServer({ tokens: { [TOKEN]: "sweeps" }, context: 200 }, model);

  /** Sends any bytes, and gives the status. */
  function send(path: string, bytes: Uint8Array, authorization?: string) {
    const client = new Client("", credentials.createInsecure(), { channelOverride: server.channel });
    const metadata = Metadata.fromHttp2Headers(authorization ? { authorization } : {});
    const call = client.makeServerStreamRequest(path, Buffer.from, (reply) => reply, bytes, metadata);
    return new Promise<{ code: number }>((resolve) =>
      call
        .on("error", () => {})
        .on("status", resolve)
        .resume(),
    );
  }
  const pathOf = ({ name }) => `/${SteeringServiceDefinition.fullName}/${name}`;

  test("every call but health rejects a missing or wrong token", async () => {
    const paths = [...METHODS.map(pathOf), ServerReflectionService.serverReflectionInfo.path];
    for (const path of paths) {
      for (const header of [undefined, "Bearer ", TOKEN, `Bearer ${TOKEN}x`, `Bearer ${TOKEN.slice(0, -1)}`]) {
        expect(await send(path, new Uint8Array(), header)).toMatchObject({ code: status.UNAUTHENTICATED });
      }
      expect((await send(path, new Uint8Array(), `bearer ${TOKEN}`)).code).not.toBe(status.UNAUTHENTICATED);
    }
    expect(await server.health()).toBe("SERVING");
  });

  test("seeded malformed requests to every call are refused or answered, and never end the engine", async () => {
    const steering = [
      { vector: 0, layer: 1, alpha: 2, region: 1 },
      { vector: 0, layer: 2, alpha: -1, firstToken: -2 },
    ];
    const tokenized = { tokens: [11, 12, 13, 14], responseStart: 2, labelTokens: [20, 21] };
    const fields = {
      ...{ steering, layers: [0, 2], vectors: [floatsToBytes(randomDirection(TINY_WIDTH, 0))] },
      prompts: [
        { tokenized, ...textPrompt("Hi?").text },
        { ...textPrompt("Hi?"), user: "Hi?" },
      ],
      conditions: [{ steering, optionMass: true, residualLayers: [1] }],
      ...{ prompt: { tokenized }, maxTokens: 4, temperature: 1, topK: 5, topP: 0.9, stop: ["ab"] },
    };
    const edit = fc.tuple(fc.boolean(), fc.nat(), fc.nat(255));
    const codes = {};
    const property = fc.asyncProperty(
      fc.constantFrom(...METHODS),
      fc.array(edit, { maxLength: 3 }),
      async (method, edits) => {
        const bytes = method.requestType.encode(method.requestType.fromPartial(fields)).finish();
        // The vector is most of a message, so half of the edits go to the structure before it.
        for (const [early, place, value] of edits) bytes[place % Math.min(bytes.length, early ? 90 : Infinity)] = value;
        const { code, details } = await send(pathOf(method), bytes, `Bearer ${TOKEN}`);
        codes[status[code]] = (codes[status[code]] ?? 0) + 1;
        if (code !== status.OK && code !== status.INVALID_ARGUMENT) expect(details).toMatch(/^Error deserializing/);
      },
    );
    await fc.assert(property, { seed: 5, numRuns: IS_FULL ? 10_000 : 500 });
    expect(Object.keys(codes).sort()).toEqual(["INTERNAL", "INVALID_ARGUMENT", "OK"]);
    expect((await server.metrics()).engine_restarts_total).toBe(0);
    show(`malformed requests: ${JSON.stringify(codes)}`);
  });

  test("a message over the limit is refused", async () => {
    const { code } = await send(pathOf({ name: "Score" }), new Uint8Array(17 << 20), `Bearer ${TOKEN}`);
    expect(code).toBe(status.RESOURCE_EXHAUSTED);
  });

  test("doctor names a wrong token, and proves steering with the right one", async () => {
    const doctor = (token: string) =>
      runCli(["doctor", "--server", server.address], { env: { FAITHSTEER_TOKEN: token } });
    expect(await doctor("wrong")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/✗ credentials: .*FAITHSTEER_TOKEN/),
    });
    expect(await doctor(TOKEN)).toMatchObject({ code: 0, stdout: expect.stringContaining("✓ steering: at block 1") });
  });
});

describe("with mutual TLS", () => {
  function selfSigned(name: string) {
    const [cert, key] = ["pem", "key"].map((extension) => scratch.path(`${name}.${extension}`));
    const options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectAltName=DNS:localhost";
    execFileSync("openssl", [...options.split(" "), "-subj", `/CN=${name}`, "-out", cert, "-keyout", key], {
      stdio: "pipe",
    });
    return { cert: readFileSync(cert, "utf8"), key: readFileSync(key, "utf8") };
  }
  const [own, member, colleague, stranger] = ["server", "member", "colleague", "stranger"].map(selfSigned);
  const server = tinyServer({ tls: { ...own, clientCa: member.cert + colleague.cert } }, model);
  const open = (tls) => Connection.open({ servers: [server.address.replace("127.0.0.1", "localhost")], tls });

  test("a member's certificate gets in", async () => {
    const connection = await open({ ca: own.cert, ...member });
    expect(await proveSteering(connection).finally(() => connection.close())).toMatch(/within 0\.\d% of α·v/);
  });

  test("a cached prompt belongs to one certificate, whatever name the caller gives", async () => {
    const costs = [];
    for (const identity of [member, colleague, member]) {
      const connection = await open({ ca: own.cert, ...identity });
      const request = { prompt: { tokenized: { tokens: Array(30).fill(11) } }, maxTokens: 1 };
      await connection.call(async (client) => {
        for await (const { decodedTokens } of client.generate(request, asClient("same"))) costs.push(decodedTokens);
      });
      connection.close();
    }
    expect(costs).toEqual([30, 30, 1]);
  });

  test.each([
    [undefined, "add --tls"],
    [member, "with --tls-ca"],
    [{ ca: own.cert }, "--tls-cert"],
    [{ ca: own.cert, ...stranger }, "--tls-cert"],
    [{ ca: "not a certificate" }, "must be PEM"],
  ])("case %# does not, and is told the fix", (tls, fix) => expect(open(tls)).rejects.toThrow(fix));
});

test("the server stays on loopback without authentication, and the client keeps a token off a clear line", async () => {
  await expect(startServer({ model: "unused", host: "0.0.0.0", port: 0 })).rejects.toThrow("--allow-unauthenticated");
  await expect(Connection.open({ servers: ["lab.invalid:1"], token: TOKEN })).rejects.toThrow("would travel in clear");
});

test.each([
  [TOKEN, "line 1: must be NAME:TOKEN"],
  ["\nsweeps:short", "line 2: the token must have 16 or more characters, got 5"],
  [`a:${TOKEN}\nb:${TOKEN}`, "line 2: the token is also that of a"],
  ["# nobody", "1 or more lines"],
])("a bad token file is refused: case %#", (text, message) => {
  expect(() => parseTokens("tokens.txt", text)).toThrow(message);
});
