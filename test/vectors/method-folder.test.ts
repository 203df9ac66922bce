import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { exportActivations, extract, loadMethod, readDataset, run, Study } from "../../client/index.js";
import { encodeTensors } from "../../client/vectors/files/safetensors.js";
import { caa } from "../../client/vectors/methods/methods.js";
import { beyondSkew, pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { decodeTensors } from "../support/tensors.js";
import { TINY_WIDTH, tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
const lines = (...path: string[]) =>
  readFileSync(scratch.path(...path), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const vectorFile = (values) => encodeTensors({ metadata: {}, tensors: { v: Float32Array.from(values) } });
let manifest;
let copies = 0;

async function open(settings = {}, folder?: string) {
  return Study.open({
    servers: [server.address],
    out: scratch.path("run"),
    tasks: [{ name: "mine", data: await readDataset(scratch.writeLines("mine.jsonl", pairRows(50))) }],
    settings: { methods: ["caa"], controls: "none", ...settings },
    methods: folder && { theirs: await loadMethod(folder) },
  });
}

async function within(settings, folder, work) {
  const study = await open(settings, folder);
  return work(study).finally(() => study.close());
}

/** A copy of the method's folder, with a change to its files or its manifest. */
function changed(change) {
  const path = scratch.path(`copy-${copies++}`);
  cpSync(scratch.path("theirs"), path, { recursive: true });
  const copy = JSON.parse(readFileSync(`${path}/export.json`, "utf8"));
  const kept = change(copy, path) !== "no manifest";
  if (kept) writeFileSync(`${path}/export.json`, JSON.stringify(copy));
  else rmSync(`${path}/export.json`);
  return path;
}

// CAA, done again from the exported files alone, and stored at another length.
beforeAll(async () => {
  manifest = await within({ seeds: 2 }, undefined, (study) => exportActivations(study, scratch.path("export")));
  for (const { folder } of manifest.tasks) {
    mkdirSync(scratch.path("theirs", folder), { recursive: true });
    const { tensors } = decodeTensors(readFileSync(scratch.path("export", folder, "activations.safetensors")));
    for (const { name, pairs } of lines("export", folder, "draws.jsonl")) {
      const rows = (all) => pairs.map((pair) => all.slice(pair * TINY_WIDTH, (pair + 1) * TINY_WIDTH));
      const vector = caa({ positive: rows(tensors.positive), negative: rows(tensors.negative) });
      scratch.write(`theirs/${folder}/${name}.safetensors`, vectorFile(vector.map((value) => 8 * value)));
    }
  }
  cpSync(scratch.path("export/export.json"), scratch.path("theirs/export.json"));
});

test("an export has disjoint splits with their prompts, and ten draws", () => {
  const splits = ["extraction", "calibration", "test"].map((name) => lines("export/mine", `${name}.jsonl`));
  expect(splits.map(({ length }) => length)).toEqual([32, 8, 10]);
  expect(new Set(splits.flat().map(({ row }) => row)).size).toBe(50);
  const [{ row, text, question, target, contrast, tokens, responseStart, labelTokens }] = splits[0];
  expect([question, target, contrast]).toEqual([pairRows(50)[row - 1].question, (row - 1) % 2, row % 2]);
  expect(text).toContain(question);
  expect([responseStart < tokens.length, labelTokens.length]).toEqual([true, 2]);
  expect(lines("export/mine/draws.jsonl").map(({ pairs }) => pairs.length)).toEqual([32, 4, 4, 4, 4, 4, 4, 5, 5, 5]);
});

test("CAA from a folder gets the built-in CAA's layer, α and scores, under all six stressors and for each seed", async () => {
  const { results, repeats, warnings } = await within({ seeds: 2 }, scratch.path("theirs"), run);
  expect(beyondSkew(warnings)).toEqual([]);
  for (const [ours, theirs] of [results, repeats]) {
    expect(theirs).toMatchObject({ method: "theirs", layer: ours.layer, alpha: ours.alpha, gates: ours.gates });
    expect(theirs.origin.file).toMatch(/all.safetensors$/);
    expect(Object.keys(theirs.stress)).toHaveLength(6);
    const figures = ({ steered, stress, fewShot, norm }) => [
      norm,
      ...[steered, ...Object.values(stress), ...Object.values(fewShot)].flatMap(({ p }) => p),
    ];
    expect(figures(theirs)).toEqual(figures(ours).map((figure) => expect.closeTo(figure, 2)));
  }
});

test("alone, a folder runs at its own layer, and needs no draws without few-shot", async () => {
  const folder = changed((_, path) => rmSync(`${path}/mine/few-shot-10-1.safetensors`));
  const vectors = await within({ methods: [], stressors: [] }, folder, extract);
  expect(vectors).toMatchObject([{ method: "theirs", layer: manifest.tasks[0].layer, fewShot: undefined }]);
});

test.each([
  [{ seed: 7 }, () => {}, /was made for mine with seed 0, mine with seed 1, not mine with seed 7/],
  [{ limit: 20 }, () => {}, /another extraction split of mine \(32 items, and 20 here\)/],
  [{ layer: 0 }, () => {}, /was made for layer \d of mine, got layer 0/],
  [{ template: { system: "Be brief." } }, () => {}, /was made from other prompts/],
  [{}, (copy) => Object.assign(copy, { model: "large", fingerprint: "0" }), /was made for large .* not tiny/],
  [{}, (copy) => Object.assign(copy, { version: 2 }), /version must be 1, got 2/],
  [{}, (copy) => Object.assign(copy.tasks[0], { folder: "../theirs" }), /must be one folder's name/],
  [{}, () => "no manifest", /must hold a copy of the export.json/],
  [{}, (_, path) => rmSync(`${path}/mine/few-shot-10-1.safetensors`), /has no vector for few-shot-10-1/],
  [
    {},
    (_, path) => writeFileSync(`${path}/mine/all.safetensors`, vectorFile([1, 2])),
    /shape must be \[64\].* got \[2\]/,
  ],
  [{}, (_, path) => cpSync(`${path}/mine/all.safetensors`, `${path}/mine/all.npy`), /a draw must have 1 file/],
])("a folder that does not fit is refused: case %#", async (settings, change, message) => {
  await expect(within(settings, changed(change), run)).rejects.toThrow(message);
});

test.each([
  [(copy) => Object.assign(copy, { precision: "q8_0", fingerprint: "0" }), /was made for tiny \(q8_0/],
  [(copy) => Object.assign(copy.tasks[0], { layer: 0 }), /its folder is for layer 0, but the search put/],
  [(copy) => Object.assign(copy.tasks[0].splits.test, { digest: "" }), /another test split/],
])("a folder that fits loosely is a warning: case %#", async (change, message) => {
  const study = await open({}, changed(change));
  onTestFinished(() => study.close());
  await extract(study);
  expect(beyondSkew(study.design.warnings)).toEqual([expect.stringMatching(message)]);
});
