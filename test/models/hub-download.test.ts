import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { downloadFile } from "../../server/models/hub/download-file.js";
import { hubSettings } from "../../server/models/hub/settings.js";
import { type ModelProgress, prepareModel } from "../../server/models/prepare-model.js";
import { COMMIT, hash, REPO, refuse, startMockHub } from "./mock-hub.js";
import { folderWith, setEnv } from "./scratch.js";
import { checkpointFiles } from "./tiny-checkpoint.js";

vi.mock("node:timers/promises", () => ({ setTimeout: vi.fn() }));

const FILES = checkpointFiles("llama");
const WEIGHTS = FILES["model.safetensors"] as Buffer;
const prepare = (reference = REPO) => prepareModel(reference, { fastBf16: false });
const weightsOf = (model) => readFileSync(join(model.checkpointFolder, "model.safetensors"));
const blobsOf = (hub) => join(hub.home, "hub", "models--owner--tiny", "blobs");
const rangesOf = (hub) => hub.storageRequests.map(({ headers }) => headers.range);

test("fetches only what the model needs, into Python's layout, and only once", async () => {
  const needed = checkpointFiles("llama", { shards: 2 });
  const hub = await startMockHub({ ...needed, "README.md": "Hello", "consolidated.safetensors": "other" });
  const progress: ModelProgress[] = [];
  const model = await prepareModel(REPO, { fastBf16: false, onProgress: (step) => progress.push(step) });

  const repo = join(hub.home, "hub", "models--owner--tiny");
  expect(model).toMatchObject({ name: REPO, revision: COMMIT, checkpointFolder: join(repo, "snapshots", COMMIT) });
  expect(readFileSync(join(repo, "refs", "main"), "utf8")).toBe(COMMIT);
  expect(readdirSync(join(repo, "snapshots", COMMIT)).sort()).toEqual(Object.keys(needed).sort());
  const [name, shard] = ["model-2-of-2.safetensors", needed["model-2-of-2.safetensors"]];
  expect(readdirSync(blobsOf(hub))).toContain(hash("sha256", shard));
  expect(progress).toContainEqual({ activity: `Downloading ${name}`, done: shard.length, total: shard.length });
  expect((await prepare(folderWith(needed))).weightsDigest).toBe(model.weightsDigest);

  hub.requests.length = 0;
  expect(await prepare()).toEqual(model);
  expect(hub.requests.map(({ path }) => path)).toEqual([`/api/models/${REPO}/revision/main`]);
});

test("two starts at once share one download", async () => {
  const hub = await startMockHub(FILES);
  const [first, second] = await Promise.all([prepare(), prepare()]);
  expect(first).toEqual(second);
  expect(hub.storageRequests).toHaveLength(1);
});

test("the token, from HF_TOKEN or else the token file, goes to the Hub and not to where it redirects", async () => {
  const hub = await startMockHub(FILES);
  writeFileSync(join(hub.home, "token"), "from-file\n");
  await prepare();
  expect(new Set(hub.requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer from-file"]));
  expect(hub.storageRequests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  setEnv({ HF_TOKEN: "from-variable" });
  await prepare();
  expect(hub.requests.at(-1)?.headers.authorization).toBe("Bearer from-variable");
});

test("HF_HUB_CACHE wins over HF_HOME", async () => {
  await startMockHub(FILES);
  const cache = folderWith();
  setEnv({ HF_HUB_CACHE: cache });
  expect((await prepare()).checkpointFolder).toBe(join(cache, "models--owner--tiny", "snapshots", COMMIT));
});

describe("interruptions", () => {
  function leavePartial(hub, content: Uint8Array) {
    mkdirSync(blobsOf(hub), { recursive: true });
    writeFileSync(join(blobsOf(hub), `${hash("sha256", WEIGHTS)}.partial`), content);
  }

  test.each(["drops", "stalls"])("a connection that %s is resumed where it stopped", async (failure) => {
    const hub = await startMockHub(FILES);
    if (failure === "stalls") setEnv({ HF_HUB_DOWNLOAD_TIMEOUT: "2" });
    let drop = () => {};
    hub.interceptStorage = ({ headers }, response) => {
      if (headers.range) return false;
      response.writeHead(200, { "content-length": WEIGHTS.length }).write(WEIGHTS.subarray(0, 1000));
      if (failure === "drops") drop = () => response.destroy();
      return true;
    };
    const model = await prepareModel(REPO, { fastBf16: false, onProgress: ({ done }) => done === 1000 && drop() });
    expect(weightsOf(model).equals(WEIGHTS)).toBe(true);
    expect(rangesOf(hub)).toEqual([undefined, "bytes=1000-"]);
  });

  test("overload is retried", async () => {
    const hub = await startMockHub(FILES);
    hub.intercept = (_, response) => hub.requests.length === 1 && refuse(response, 502);
    hub.interceptStorage = (_, response) => hub.storageRequests.length <= 2 && refuse(response, 503);
    expect(weightsOf(await prepare()).equals(WEIGHTS)).toBe(true);
  });

  test("what an earlier run left is continued", async () => {
    const hub = await startMockHub(FILES);
    leavePartial(hub, WEIGHTS.subarray(0, 5000));
    expect(weightsOf(await prepare()).equals(WEIGHTS)).toBe(true);
    expect(rangesOf(hub)).toEqual(["bytes=5000-"]);
  });

  test("a server that ignores Range starts the file again", async () => {
    const hub = await startMockHub(FILES);
    leavePartial(hub, WEIGHTS.subarray(0, 5000));
    hub.interceptStorage = (_, response) => Boolean(response.end(WEIGHTS));
    expect(weightsOf(await prepare()).equals(WEIGHTS)).toBe(true);
    expect(hub.storageRequests).toHaveLength(1);
  });

  test("a damaged leftover is fetched anew", async () => {
    const hub = await startMockHub(FILES);
    leavePartial(hub, new Uint8Array(5000));
    expect(weightsOf(await prepare()).equals(WEIGHTS)).toBe(true);
    expect(rangesOf(hub)).toEqual(["bytes=5000-", undefined]);
  });

  test("a download with the wrong checksum is not kept", async () => {
    const hub = await startMockHub(FILES);
    hub.interceptStorage = (_, response) => Boolean(response.end(Buffer.alloc(WEIGHTS.length)));
    await expect(prepare()).rejects.toThrow(/model.safetensors arrived damaged .* its SHA-256 is/);
    expect(
      readdirSync(blobsOf(hub)).filter((name) => !name.endsWith(".lock") && name.startsWith(hash("sha256", WEIGHTS))),
    ).toEqual([]);
  });
});

describe("too many requests", () => {
  /** The pauses in seconds, and the notices, when the first request for weights gets a 429 with these headers. */
  async function afterBusy(headers) {
    const hub = await startMockHub(FILES);
    hub.interceptStorage = (_, response) =>
      hub.storageRequests.length === 1 && !!response.writeHead(429, headers).end();
    vi.mocked(sleep).mockClear();
    const notices: string[] = [];
    const onProgress = ({ activity, total }) => total === 0 && notices.push(activity);
    expect(weightsOf(await prepareModel(REPO, { fastBf16: false, onProgress })).equals(WEIGHTS)).toBe(true);
    return { pauses: vi.mocked(sleep).mock.calls.map(([ms]) => ms / 1000), notices };
  }

  test.each([
    [{ "retry-after": "42" }, 42],
    [{ ratelimit: '"api";r=7;t=200, "resolvers";r=0;t=55' }, 55],
    [{}, 10],
  ])("a 429 with %j is waited out for %d s, and the user is told", async (headers, seconds) => {
    expect(await afterBusy(headers)).toEqual({
      pauses: [seconds],
      notices: [`The Hub is busy, and asks to wait ${seconds} s`],
    });
  });

  test("Retry-After may be a date", async () => {
    const { pauses } = await afterBusy({ "retry-after": new Date(Date.now() + 500_000).toUTCString() });
    expect(pauses).toEqual([expect.closeTo(480, -2)]);
  });

  test("a wait of hours is left to the user", async () => {
    await expect(afterBusy({ "retry-after": "7200" })).rejects.toThrow(
      /asks to wait 7200 s.*HF_TOKEN.*Try again later/,
    );
  });
});

test("a file larger than the Hub serves at once comes in ranges, also after an interruption", async () => {
  const hub = await startMockHub({ "large.gguf": WEIGHTS.subarray(0, 2500) });
  const path = join(folderWith({ "large.partial": WEIGHTS.subarray(0, 300) }), "large");
  const file = { name: "large.gguf", size: 2500, blob: "", sha256: hash("sha256", hub.files["large.gguf"]) };
  const settings = { ...hubSettings(() => {}), rangeBytes: 1000 };
  await downloadFile({ hub: settings, urlPath: `/${REPO}/resolve/${COMMIT}/large.gguf`, file, onProgress() {} }, path);
  expect(readFileSync(path)).toEqual(hub.files["large.gguf"]);
  expect(rangesOf(hub)).toEqual(["bytes=300-1299", "bytes=1300-2299", "bytes=2300-2499"]);
});
