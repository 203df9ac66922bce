import { existsSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { ggufHeader } from "../../server/models/convert/gguf-header.js";
import { prepareModel } from "../../server/models/prepare-model.js";
import { StartupError } from "../../server/startup-error.js";
import { COMMIT, REPO, refuse, startMockHub } from "./mock-hub.js";
import { setEnv } from "./scratch.js";
import { checkpointFiles, tensor } from "./tiny-checkpoint.js";

const FILES = checkpointFiles("llama");
const prepare = (reference = REPO) => prepareModel(reference, { fastBf16: false });

async function refusalOf(reference = REPO) {
  const error = await prepare(reference).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(StartupError);
  return error.message;
}

describe("without the Hub", () => {
  test.each([REPO, `${REPO}@refs/pr/1`, `${REPO}@${COMMIT}`])(
    "HF_HUB_OFFLINE serves %s from the cache",
    async (name) => {
      const hub = await startMockHub(FILES);
      const online = await prepare(name);
      hub.requests.length = 0;
      setEnv({ HF_HUB_OFFLINE: "1" });
      expect(await prepare(name)).toEqual(online);
      expect(hub.requests).toEqual([]);
    },
  );

  test("an unreachable Hub falls back to the cache", async () => {
    const hub = await startMockHub(FILES);
    const online = await prepare();
    hub.stop();
    expect(await prepare()).toEqual(online);
  });

  test("so does a firewall's refusal, or a portal's page", async () => {
    const hub = await startMockHub(FILES);
    const online = await prepare();
    hub.intercept = (_, response) => refuse(response, 403);
    expect(await prepare()).toEqual(online);
    hub.intercept = (_, response) => Boolean(response.writeHead(200, { "content-type": "text/html" }).end("Log in"));
    expect(await prepare()).toEqual(online);
  });

  test("a failed update leaves the earlier commit usable", async () => {
    const hub = await startMockHub(FILES);
    await prepare();
    Object.assign(hub, { commit: "b".repeat(40), files: checkpointFiles("qwen2") });
    hub.interceptStorage = (_, response) => refuse(response, 403, "GatedRepo");
    await refusalOf();
    setEnv({ HF_HUB_OFFLINE: "1" });
    expect((await prepare()).revision).toBe(COMMIT);
    setEnv({ HF_HUB_OFFLINE: "0" });
    hub.interceptStorage = undefined;
    expect((await prepare()).revision).toBe(hub.commit);
  });

  test("a model that is not all there says what stands in the way", async () => {
    const hub = await startMockHub(checkpointFiles("llama", { shards: 2 }));
    rmSync(join((await prepare()).checkpointFolder as string, "model-2-of-2.safetensors"));
    hub.stop();
    expect(await refusalOf("owner/other")).toMatch(/owner\/other is not in .* Cannot reach .*ECONNREFUSED/);
    setEnv({ HF_HUB_OFFLINE: "true" });
    expect(await refusalOf()).toMatch(/HF_HUB_OFFLINE is set.* model-2-of-2.safetensors is missing/);
  });
});

describe("refusals", () => {
  test("a gated model says where to ask, and how to give a token", async () => {
    const hub = await startMockHub(FILES);
    hub.intercept = ({ path }, response) => path.includes("/resolve/") && refuse(response, 401, "GatedRepo");
    expect(await refusalOf()).toContain(`is gated. Accept its terms at ${hub.url}/${REPO} and set HF_TOKEN`);
    setEnv({ HF_TOKEN: "no-access" });
    expect(await refusalOf()).toContain("with the account of your token");
  });

  test("an unknown id may be a mistyped path, and an unknown revision is named", async () => {
    await startMockHub(FILES);
    expect(await refusalOf("models/tinny")).toContain(`there is none at ${resolve("models/tinny")}`);
    expect(await refusalOf(`${REPO}@v9`)).toBe(`${REPO} has no branch, tag or commit "v9".`);
  });

  test.each(["./models/tiny", "models/tiny.gguf", "a/b/c", "tiny", ""])(
    "%j is a path, and the Hub is not asked",
    async (path) => {
      const hub = await startMockHub(FILES);
      expect(await refusalOf(path)).toContain(`There is no file or folder "${path}"`);
      expect(hub.requests).toEqual([]);
    },
  );

  const BIAS = "model.layers.0.self_attn.o_proj.bias";
  const withBias = (tensors) => Object.assign(tensors, { [BIAS]: tensor(BIAS, [64]) });

  test.each([
    [/"gpt_oss", but .* Give a GGUF of this model/, checkpointFiles("llama", { config: { model_type: "gpt_oss" } })],
    [/does not convert for llama: .*o_proj.bias/, checkpointFiles("llama", { shards: 2, edit: withBias })],
    [/several residual streams/, { "tiny.gguf": ggufHeader({ "general.architecture": "gemma3n" }, []) }],
  ])("%s is said before any weights are fetched", async (message, files) => {
    const hub = await startMockHub(files);
    expect(await refusalOf()).toMatch(message);
    expect(hub.storageRequests).toEqual([]);
  });

  test("a proxy that is not a URL is named", async () => {
    await startMockHub(FILES);
    setEnv({ https_proxy: "no address" });
    expect(await refusalOf()).toContain("HTTPS_PROXY must be URLs");
  });

  test("a file name that leads out of the cache is refused", async () => {
    await startMockHub({ "../outside.gguf": "GGUF" });
    expect(await refusalOf()).toContain("A name must not contain ..");
  });
});

describe("GGUF repositories", () => {
  const SPLIT = ["f16/tiny-00001-of-00002.gguf", "f16/tiny-00002-of-00002.gguf"];
  const GGUFS = { "tiny-q8.gguf": "GGUF q8", [SPLIT[0]]: "GGUF 1", [SPLIT[1]]: "GGUF 2", "mmproj.gguf": "GGUF eyes" };

  test("a single GGUF needs no name", async () => {
    await startMockHub({ "tiny-q8.gguf": "GGUF q8", "config.json": "{}" });
    const model = await prepare();
    expect(model).toMatchObject({ name: `${REPO}:tiny-q8.gguf`, revision: COMMIT });
    expect([basename(model.ggufPath), model.checkpointFolder]).toEqual(["tiny-q8.gguf", undefined]);
  });

  test("several are listed, also after a wrong name", async () => {
    await startMockHub(GGUFS);
    const choices = `\n  ${REPO}:${SPLIT[0]}\n  ${REPO}:tiny-q8.gguf`;
    expect(await refusalOf()).toBe(`${REPO} has 2 GGUF models. Name one:${choices}`);
    expect(await refusalOf(`${REPO}:tiny-q4.gguf`)).toBe(`${REPO} has no GGUF file tiny-q4.gguf. It has${choices}`);
  });

  test("any part of a split GGUF brings all parts, side by side", async () => {
    await startMockHub(GGUFS);
    const model = await prepare(`${REPO}:${SPLIT[1]}`);
    expect(basename(model.ggufPath)).toBe(basename(SPLIT[0]));
    expect(existsSync(join(dirname(model.ggufPath), basename(SPLIT[1])))).toBe(true);
    setEnv({ HF_HUB_OFFLINE: "1" });
    expect(await prepare(`${REPO}:${SPLIT[0]}`)).toEqual(model);
  });

  test("--precision is refused before the download", async () => {
    const hub = await startMockHub({ "tiny-q8.gguf": "GGUF q8" });
    await expect(prepareModel(REPO, { precision: "f16", fastBf16: false })).rejects.toThrow("--precision f16 is for");
    expect(hub.storageRequests).toEqual([]);
  });
});
