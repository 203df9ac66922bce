// Other tools' layouts and layer numbers. In every matrix here, row 1 is the vector.
import { appendFileSync, cpSync, mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { norm } from "../../client/base/algebra.js";
import { loadVector } from "../../client/index.js";
import { misfits } from "../../client/protocol/check-vector.js";
import { encodeTensors } from "../../client/vectors/files/safetensors.js";
import { scratchFolder } from "../support/scratch.js";
import { describeShared, sharedPath } from "../support/shared.js";

const scratch = scratchFolder();
const VECTOR = [1.5, -2, 0.25, 96, -(2 ** -20), 0];
const CAST = {
  model_type: "llama",
  directions: { 0: [1, 1, 1, 1, 1, 1], 8: VECTOR, 9: VECTOR },
  explained_variances: {},
};
let folders = 0;

/** One of the files from test/oracles/vector_files.py, or JSON, at a path, with JSON files beside it. */
function placed(source: string | object, path: string, beside = {}) {
  const file = scratch.path(`${folders++}`, path);
  mkdirSync(dirname(file), { recursive: true });
  if (typeof source === "string") cpSync(fileURLToPath(new URL(`files/${source}`, import.meta.url)), file);
  else writeFileSync(file, JSON.stringify(source));
  for (const [name, value] of Object.entries(beside)) writeFileSync(`${dirname(file)}/${name}`, JSON.stringify(value));
  return file;
}
const refusal = (layer) => placed("view.pt", "direction.pt", { "direction_metadata.json": { pos: -2, layer } });
const saeLens = (config) => placed("sae.safetensors", "sae_weights.safetensors", { "cfg.json": config });
const sparsify = (folder) => placed("sae.safetensors", `${folder}/sae.safetensors`, { "cfg.json": { k: 2 } });
const gemmaScope = (site, source = "params.npz") =>
  placed(source, `gemma-scope-2b-pt-${site}/layer_7/width_16k/average_l0_71/params.npz`);
const persona = () => placed("evil_response_avg_diff.pt", "evil_response_avg_diff.pt");

test.each([
  ["refusal_direction", () => refusal(8), {}, 7, "input of block 8, which is layer 7 here"],
  ["refusal_direction elsewhere", () => refusal(8), { layer: 3 }, 3, "It is used at layer 3, as asked"],
  ["persona vectors", persona, { layer: 0 }, 0, "layer 0 here is row 1"],
  ["CAST", () => placed(CAST, "refusal.svec"), { layer: 7 }, 7, "layer 7 here is its 8"],
  [
    "SAELens",
    () => saeLens({ metadata: { hook_name: "blocks.7.hook_resid_post" } }),
    { row: 1 },
    7,
    "output of block 7",
  ],
  ["older SAELens", () => saeLens({ hook_point: "blocks.8.hook_resid_pre" }), { row: 1 }, 7, "input of block 8"],
  ["sparsify", () => sparsify("layers.7"), { row: 1 }, 7, "output of block 7"],
  ["Gemma Scope", () => gemmaScope("res"), { row: 1 }, 7, "output of block 7"],
  ["a compressed one", () => gemmaScope("res", "params-compressed.npz"), { row: 1 }, 7, "output of block 7"],
  ["an MLP's feature, on request", () => gemmaScope("mlp"), { row: 1, layer: 2 }, 2, "not a block's output"],
])("%s is converted, and says how", async (_, file, choice, expected, said) => {
  const { values, layer, origin } = await loadVector(file(), choice);
  expect([[...values], layer]).toEqual([VECTOR, expected]);
  expect(origin.conversion).toContain(said);
});

test.each([
  [() => refusal(0), {}, "the embedding, and that cannot be steered"],
  [persona, {}, "give --layer (0 to 1)"],
  [persona, { layer: 2 }, "among the file's (0–1), got 2"],
  [() => placed(CAST, "a.svec"), {}, "CAST's layer N is N − 1 here"],
  [() => placed({ directions: [] }, "a.svec"), { layer: 1 }, "must be CAST's .svec"],
  [() => gemmaScope("res"), {}, "sparse autoencoder of 3 features"],
  [() => gemmaScope("res"), { row: 3 }, "the feature must be from 0 to 2, got 3"],
  [() => gemmaScope("att"), { row: 1 }, "not a block's output. Give --layer"],
  [() => sparsify("layers.7.mlp"), { row: 1 }, "not a block's output. Give --layer"],
  [() => saeLens({ hook_name: "blocks.0.hook_resid_pre" }), { row: 1 }, "the embedding"],
  [() => placed("params.npz", "layer_7/params.npz"), { row: 1 }, "says where it was trained. Give --layer"],
])("where the file does not say enough, the user is asked: case %#", async (file, choice, message) => {
  await expect(loadVector(file(), choice)).rejects.toThrow(message);
});

test("a matrix is taken for hidden states only on a model of that depth", async () => {
  const vector = await loadVector(persona(), { layer: 0 });
  const check = (layerCount) => misfits({ width: 6, layerCount, model: "m" }, vector, "response");
  expect(check(2)).toEqual([expect.stringContaining("Row 0 is taken for the embedding")]);
  expect(() => check(3)).toThrow("must have 4 rows, for the embedding and each block of m, got 3");
});

test("the last feature of a decoder of 5 GB is read by its offset", async () => {
  const features = 210_000_000;
  const header = JSON.stringify({ W_dec: { dtype: "F32", shape: [features, 6], data_offsets: [0, 24 * features] } });
  const length = Buffer.alloc(8);
  length.writeUInt32LE(header.length);
  const file = scratch.write("large.safetensors", Buffer.concat([length, Buffer.from(header)]));
  truncateSync(file, 8 + header.length + 24 * (features - 1));
  appendFileSync(file, Float32Array.from(VECTOR));
  const { values, method } = await loadVector(file, { row: features - 1, layer: 1 });
  expect([[...values], method]).toEqual([VECTOR, "feature-209999999"]);
});

describeShared("refusal_direction's published file", () => {
  test("is a slice of a larger tensor, for the output of block 9", async () => {
    const { values, layer, positions } = await loadVector(sharedPath("data/vectors/refusal_direction/direction.pt"));
    expect([values.length, layer, positions, norm(values)]).toEqual([2048, 9, "all", expect.closeTo(10.064353, 4)]);
  });
});

test.each(["ae.pt", "ae-square.pt", "ae-transposed-view.pt", "ae-in-rows.pt", "ae-square.safetensors"])(
  "a feature of decoder.weight in %s is read, with or without --tensor",
  async (name) => {
    for (const tensor of [undefined, "decoder.weight"]) {
      expect([...(await loadVector(placed(name, name), { layer: 2, row: 1, tensor })).values]).toEqual(VECTOR);
    }
  },
);

test("a column is gathered from a decoder that spans many reads", async () => {
  const [width, features] = [6, 20_001];
  const weights = Float32Array.from({ length: width * features }, (_, index) => index);
  const file = scratch.write(
    "wide.safetensors",
    encodeTensors({ metadata: {}, tensors: { "decoder.weight": weights } }, width),
  );
  const { values } = await loadVector(file, { layer: 2, row: 20_000 });
  expect([...values]).toEqual(VECTOR.map((_, index) => index * features + 20_000));
});
