import { readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { type ModelProgress, prepareModel } from "../../server/models/prepare-model.js";
import { type Files, folderWith, setEnv, useEmptyCache } from "./scratch.js";
import { checkpointFiles, type Tensors, tensor } from "./tiny-checkpoint.js";

let cache: string;
beforeEach(() => {
  cache = useEmptyCache();
});

const prepare = (files: Files, options = {}) => prepareModel(folderWith(files), { fastBf16: false, ...options });
const bytesOf = async (files: Files, options = {}) => readFileSync((await prepare(files, options)).ggufPath);

describe("precision", () => {
  test.each([
    ["BF16", true, "bf16"],
    ["BF16", false, "f16"],
    ["F16", true, "f16"],
    ["F32", true, "f16"],
  ] as const)("%s with fastBf16 %s gives %s", async (dtype, fastBf16, precision) => {
    const files = checkpointFiles("llama", { dtype });
    expect((await prepare(files, { fastBf16 })).ggufPath).toBe((await prepare(files, { precision })).ggufPath);
  });

  test.each(["F16", "F32"] as const)("on CUDA, %s weights become bf16 only if that holds every one", async (dtype) => {
    const precisionOf = async (edit?) => {
      const { ggufPath } = await prepare(checkpointFiles("llama", { dtype, edit }), { fastBf16: true, slowF16: true });
      return basename(ggufPath).split("-")[1];
    };
    const needsNineBits = (name: string) => (tensors: Tensors) => tensors[name].values.fill(1 + 2 ** -8, -1);
    expect(await precisionOf()).toBe("bf16");
    expect(await precisionOf(needsNineBits("model.layers.2.mlp.down_proj.weight"))).toBe("f16");
    // A norm stays in f32 at any precision.
    expect(await precisionOf(needsNineBits("model.norm.weight"))).toBe("bf16");
  });

  test.each(["f32", "f16", "bf16"])(
    "the same numbers give the same %s file, however they are stored",
    async (precision) => {
      for (const model of ["llama", "gemma", "gpt2"]) {
        const expected = await bytesOf(checkpointFiles(model), { precision });
        for (const dtype of ["F16", "BF16"] as const) {
          const converted = await bytesOf(checkpointFiles(model, { dtype, shards: 3 }), { precision });
          expect(converted.equals(expected), `${model} from ${dtype}`).toBe(true);
        }
      }
    },
  );

  test("a weight beyond f16 says to use bf16, and leaves no draft behind", async () => {
    const edit = (tensors: Tensors) => tensors["model.layers.1.mlp.up_proj.weight"].values.set([-131072], 77);
    const files = checkpointFiles("llama", { dtype: "BF16", edit });
    await expect(prepare(files)).rejects.toThrow(
      "model.layers.1.mlp.up_proj.weight holds -131072, but f16 ends at ±65504. Use --precision bf16.",
    );
    expect(readdirSync(join(cache, "models")).filter((name) => !name.endsWith(".lock"))).toEqual([]);
    expect((await prepare(files, { precision: "bf16" })).ggufPath).toContain("bf16");
  });
});

describe("a tensor of several chunks", () => {
  const contains = (file: Buffer, values: Float32Array) => file.includes(Buffer.from(values.buffer));

  test("has each head's halves interleaved", async () => {
    const [headSize, rows, width] = [6000, 24_000, 64];
    const edit = (tensors: Tensors) => {
      for (const name of Object.keys(tensors).filter((key) => /layers\.[12]/.test(key))) delete tensors[name];
      const shapes = { q: [rows, width], k: [headSize, width], v: [headSize, width], o: [width, rows] };
      for (const [kind, shape] of Object.entries(shapes))
        tensors[`model.layers.0.self_attn.${kind}_proj.weight`] = tensor(kind, shape);
    };
    const config = { head_dim: headSize, num_key_value_heads: 1, num_hidden_layers: 1 };
    const { values } = tensor("q", [rows, width]);
    const expected = new Float32Array(values.length);
    for (let row = 0; row < rows; row++) {
      const [inHead, half] = [row % headSize, headSize / 2];
      const target = row - inHead + (inHead < half ? 2 * inHead : 2 * (inHead - half) + 1);
      expected.set(values.subarray(row * width, (row + 1) * width), target * width);
    }
    expect(contains(await bytesOf(checkpointFiles("llama", { config, edit }), { precision: "f32" }), expected)).toBe(
      true,
    );
  });

  test("is transposed", async () => {
    const [width, inner] = [64, 20_000];
    const edit = (tensors: Tensors) => {
      for (const name of Object.keys(tensors).filter((key) => /h\.[12]/.test(key))) delete tensors[name];
      const shapes = { "c_fc.weight": [width, inner], "c_fc.bias": [inner], "c_proj.weight": [inner, width] };
      for (const [name, shape] of Object.entries(shapes)) tensors[`transformer.h.0.mlp.${name}`] = tensor(name, shape);
    };
    const files = checkpointFiles("gpt2", { config: { n_inner: inner, n_layer: 1 }, edit });
    const { values } = tensor("c_fc.weight", [width, inner]);
    const expected = values.map((_, index) => values[(index % width) * inner + Math.floor(index / width)]);
    expect(contains(await bytesOf(files, { precision: "f32" }), expected)).toBe(true);
  });
});

describe("the cache", () => {
  async function activitiesOf(folder: string) {
    const steps: ModelProgress[] = [];
    await prepareModel(folder, { fastBf16: false, onProgress: (step) => steps.push(step) });
    return steps.filter(({ done, total }) => done === total).map(({ activity }) => activity);
  }

  test("a second start neither hashes nor converts, until the weights change", async () => {
    const folder = folderWith(checkpointFiles("llama"));
    const work = ["Hashing model.safetensors", "Converting to GGUF (f16)"];
    // As when each version is unpacked from a reproducible archive.
    const pinTime = () => utimesSync(join(folder, "model.safetensors"), 0, 0);
    pinTime();
    expect(await activitiesOf(folder)).toEqual(work);
    expect(await activitiesOf(folder)).toEqual([]);
    const edit = (tensors: Tensors) => tensors["model.norm.weight"].values.set([2]);
    writeFileSync(join(folder, "model.safetensors"), checkpointFiles("llama", { edit })["model.safetensors"]);
    pinTime();
    expect(await activitiesOf(folder)).toEqual(work);
  });

  test("two starts at once convert once", async () => {
    const folder = folderWith(checkpointFiles("llama"));
    const activities = await Promise.all([activitiesOf(folder), activitiesOf(folder)]);
    expect(activities.flat().sort()).toEqual(["Converting to GGUF (f16)", "Hashing model.safetensors"]);
  });

  test("the lock and draft of a killed conversion are taken over", async () => {
    const files = checkpointFiles("llama");
    const { ggufPath } = await prepare(files);
    const whole = readFileSync(ggufPath);
    await rm(ggufPath);
    writeFileSync(`${ggufPath}.partial`, "half a file");
    writeFileSync(`${ggufPath}.lock`, "");
    expect((await bytesOf(files)).equals(whole)).toBe(true);
    expect(readdirSync(join(cache, "models"))).toEqual([basename(ggufPath)]);
  });

  test("the digest follows config and precision, and neither it nor the name holds a path", async () => {
    const folder = folderWith(checkpointFiles("llama"));
    const model = await prepareModel(folder, { fastBf16: false });
    expect(model).toMatchObject({ name: basename(folder), revision: "", checkpointFolder: folder });
    const digestWith = async (config, options = {}) =>
      (await prepare(checkpointFiles("llama", { config }), options)).weightsDigest;
    expect(await digestWith({ _name_or_path: "/elsewhere" })).toBe(model.weightsDigest);
    expect(await digestWith({ rope_theta: 500 })).not.toBe(model.weightsDigest);
    expect(await digestWith({}, { precision: "f32" })).not.toBe(model.weightsDigest);
  });

  test("a cache that cannot be written names the variable", async () => {
    setEnv({ FAITHSTEER_CACHE: join(folderWith({ file: "" }), "file") });
    await expect(prepare(checkpointFiles("llama"))).rejects.toThrow(/ENOTDIR.*FAITHSTEER_CACHE/);
  });
});
