import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { randomDirection } from "../../client/base/algebra.js";
import { Region } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { PLATFORM } from "../../server/native/builds.js";
import { score, textPrompt } from "../support/calls.js";
import { runCli } from "../support/cli.js";
import { hasNewGcc } from "../support/compiler.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { startTestServer } from "../support/test-server.js";
import { TINY_WIDTH, tinyModel } from "../support/tiny-server.js";

const scratch = scratchFolder();
const { model, env } = tinyModel();

async function steeredScores() {
  vi.stubEnv("FAITHSTEER_CACHE", env.FAITHSTEER_CACHE);
  const server = await startTestServer({ model, precision: "f16" }).finally(() => vi.unstubAllEnvs());
  try {
    const conditions = [0, 40].map((alpha) => ({
      steering: [{ vector: 0, layer: 1, alpha, region: Region.REGION_RESPONSE }],
    }));
    const vectors = [randomDirection(TINY_WIDTH, "compile")];
    const [scores] = await score(server.client, [textPrompt("Is it so? ".repeat(20))], conditions, vectors);
    return { ...(await server.client.getInfo({})), p: scores.map(({ p }) => p[0]) };
  } finally {
    await server.stop();
  }
}

describe.skipIf(PLATFORM !== "linux-x64")("compile", () => {
  test.each([
    ["echo '#define __GNUC__ 11'", /--compiler: must be GCC 12 or later.*\(GCC 11\)/],
    ["echo '#define __GNUC__ 4'", /--compiler: must be GCC 12 or later.*\(another compiler\)/],
    ["echo no licence >&2; exit 1", /failed:\nno licence/],
    [undefined, /is not installed/],
  ])("refuses a compiler that does: %s", async (script, message) => {
    if (script) chmodSync(scratch.write("compiler", `#!/bin/sh\n${script}\n`), 0o755);
    const compiler = script ? "./compiler" : "./absent";
    const { code, stderr } = await runCli(["compile", "--compiler", compiler], { env, cwd: scratch.path() });
    expect([code, stderr]).toEqual([1, expect.stringMatching(message)]);
    expect(existsSync(`${env.FAITHSTEER_CACHE}/cpu`)).toBe(false);
  });

  test.runIf(IS_LONG && hasNewGcc())("gives the prebuilt code's scores, and gives way to it when broken", async () => {
    const doctor = () => runCli(["doctor", "--model", model, "--threads", "1", "--device", "cpu"], { env });
    const prebuilt = await steeredScores();
    expect(Math.abs(prebuilt.p[1] - prebuilt.p[0])).toBeGreaterThan(0.02);
    expect((await doctor()).stderr).toContain('Tip: run "faithsteer setup"');

    const { code, stdout, stderr } = await runCli(["compile"], { env });
    expect(code, stderr).toBe(0);
    const compiled = await steeredScores();
    expect([prebuilt, compiled].map(({ device }) => device.includes("compiled for it"))).toEqual([false, true]);
    expect(compiled).toMatchObject({
      fingerprint: prebuilt.fingerprint,
      p: prebuilt.p.map((p) => expect.closeTo(p, 2)),
    });
    expect((await doctor()).stderr).not.toContain("Tip");

    writeFileSync(/Wrote (.*\.so)\./.exec(stdout)[1], "not a library");
    const fallen = await steeredScores();
    expect(fallen).toMatchObject({ device: prebuilt.device, p: prebuilt.p });
    expect(fallen.warnings).toContainEqual(expect.stringContaining('Run "faithsteer compile" again'));
  });
});
