import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { exportActivations, loadMethod, loadRun, loadVector, readDataset, run, Study } from "../../client/index.js";
import { hashOf } from "../../client/vectors/steering-vector.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";

// Stands in for a kill: `onWrite` sees the folder as it is before each change to it.
const spy = vi.hoisted(() => ({ onWrite: undefined }));
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const watched = ["writeFileSync", "renameSync", "rmSync", "mkdirSync"].map((name) => {
    const call = (...args) => {
      spy.onWrite?.();
      return fs[name](...args);
    };
    return [name, call];
  });
  return { ...fs, ...Object.fromEntries(watched) };
});

const scratch = scratchFolder();
const server = tinyServer();
const QUICK = { methods: ["caa"], stressors: [], controls: "none", alpha: 0.2, limit: 4 };

async function inStudy(out: string, settings, work, name = "mine") {
  const tasks = [{ name, data: await readDataset(scratch.writeLines(`${name}.jsonl`, pairRows(30))) }];
  const study = await Study.open({
    servers: [server.address],
    out: scratch.path(out),
    tasks,
    settings: { ...QUICK, ...settings },
  });
  return work(study).finally(() => study.close());
}

/** The layer that each of the folder's files speaks of. */
async function layersIn(folder: string) {
  const readers = {
    "results.json": (path) => JSON.parse(readFileSync(path, "utf8")).results[0].layer,
    "settings.json": (path) => JSON.parse(readFileSync(path, "utf8")).settings.layer,
    "report.html": (path) => Number(/layer (\d), α/.exec(readFileSync(path, "utf8"))[1]),
    "vectors/mine/caa.safetensors": async (path) => (await loadVector(path)).layer,
  };
  const present = Object.entries(readers).filter(([name]) => existsSync(`${folder}/${name}`));
  return Promise.all(present.map(([name, read]) => read(`${folder}/${name}`)));
}

test("a kill at any write of a second run leaves files that belong together, and a whole verdict", async () => {
  await inStudy("twice", { layer: 2 }, run);
  const snapshots = [];
  const snapshot = () => {
    spy.onWrite = undefined;
    cpSync(scratch.path("twice"), snapshots[snapshots.push(scratch.path(`killed-${snapshots.length}`)) - 1], {
      recursive: true,
    });
    spy.onWrite = snapshot;
  };
  spy.onWrite = snapshot;
  await inStudy("twice", { layer: 1 }, run).finally(() => {
    spy.onWrite = undefined;
  });

  const verdicts = [];
  for (const folder of snapshots) {
    const found = await layersIn(folder);
    expect(new Set(found).size).toBeLessThanOrEqual(1);
    if (existsSync(`${folder}/results.json`)) expect(found).toHaveLength(4);
    const [{ layer, vectorHash }] = (await loadRun(folder)).results;
    expect(await layersIn(folder)).toEqual(Array(4).fill(layer));
    expect(hashOf(await loadVector(`${folder}/vectors/mine/caa.safetensors`))).toBe(vectorHash);
    verdicts.push(layer);
  }
  expect(verdicts.join("")).toMatch(/^2{10,}1{10,}$/);
});

test("a command that fails after extraction leaves the folder as it was", async () => {
  await inStudy("failed", { layer: 2 }, run);
  const failing = (study) => {
    study.options.onEvent = ({ kind }) => kind === "gate" && JSON.parse("stop");
    return run(study);
  };
  await expect(inStudy("failed", { layer: 1 }, failing)).rejects.toThrow("stop");
  expect(await layersIn(scratch.path("failed"))).toEqual([2, 2, 2, 2]);
});

test("two of our own CAA vectors are judged in one run, and a given α is not called calibrated", async () => {
  const vectors = [];
  for (const [out, settings] of Object.entries({ a: { layer: 1 }, b: { layer: 2 }, c: { layer: 2, seed: 1 } })) {
    await inStudy(out, settings, run);
    vectors.push(await loadVector(scratch.path(out, "vectors/mine/caa.safetensors")));
  }
  const names = async (some) =>
    (await inStudy("both", {}, (study) => run(study, some))).results.map(({ method }) => method);
  expect(await names(vectors.slice(0, 2))).toEqual(["caa-layer-1", "caa-layer-2"]);
  expect(await names(vectors.slice(1))).toEqual(["caa-1", "caa-2"]);
  const { warnings } = await inStudy("both", { positions: "all" }, (study) => run(study, [vectors[0]]));
  expect(warnings).toContain('mine, caa: its α was given for "response" positions, not "all".');
});

test("a second export into one folder joins the first", async () => {
  const to = scratch.path("export");
  const exporting = (study) => exportActivations(study, to);
  await inStudy("e", { layer: 1 }, exporting);
  await inStudy("e", { layer: 1 }, exporting, "other");
  await inStudy("e", { layer: 1, seed: 3 }, exporting);
  const { entries } = await loadMethod(to);
  expect(entries.map(({ folder, seed }) => `${folder} ${seed}`)).toEqual(["mine 0", "other 0", "mine.seed-3 3"]);
  rmSync(to, { recursive: true });
});
