import { readFileSync, truncateSync } from "node:fs";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { norm } from "../../client/base/algebra.js";
import { FaithSteerError, loadVector, saveVector } from "../../client/index.js";
import { saveControlVector } from "../../client/vectors/files/llama-cpp.js";
import { splitByLayer } from "../../client/vectors/layers.js";
import { scratchFolder } from "../support/scratch.js";
import { describeShared, sharedPath } from "../support/shared.js";

const scratch = scratchFolder();
// From test/oracles/vector_files.py.
const file = (name: string) => fileURLToPath(new URL(`files/${name}`, import.meta.url));
const VECTOR = [1.5, -2, 0.25, 96, -(2 ** -20), 0];
const times = (factor: number) => VECTOR.map((value) => value * factor);

test.each([
  ["f16.npy", { layer: 5 }],
  ["f64-big-endian.npy", { layer: 5 }],
  ["batch-of-one.npy", { layer: 5 }],
  ["column-major.npy", { layer: 5, row: 1 }],
  ["named.npz", { layer: 5, tensor: "honest" }],
  ["bf16.pt", { layer: 5 }],
  ["f64-parameter.pt", { layer: 5 }],
  ["strided-slice.pt", { layer: 5 }],
  ["protocol-4.pt", { layer: 5 }],
  ["state-dict.pt", { layer: 5 }],
  ["by-layer.pt", { layer: 5 }],
  ["bf16.safetensors", { layer: 5 }],
  ["by-layer.safetensors", { tensor: "layer.5" }],
  ["layers.gguf", { layer: 5 }],
  ["big-endian.gguf", {}],
])("%s gives the vector that was saved", async (name, choice) => {
  const { values, layer, layers, positions, origin } = await loadVector(file(name), choice);
  expect({ values: [...values], layer, layers }).toEqual({ values: VECTOR, layer: 5 });
  expect(origin.format).toBe(name.split(".")[1]);
  expect(positions).toBe(name.endsWith(".gguf") ? "all" : undefined);
});

test("a control vector's layers act together, in order and without its zeros, and other files' only on request", async () => {
  const whole = await loadVector(file("layers.gguf"));
  expect(whole).toMatchObject({ layer: 2, layers: [2, 5, 10], origin: { modelHint: "llama" } });
  expect([...whole.values]).toEqual([...times(2), ...VECTOR, ...times(4)]);
  const some = await loadVector(file("by-layer.pt"), { layers: [5, 6] });
  expect([some.layers, [...some.values]]).toEqual([
    [5, 6],
    [...VECTOR, ...times(4)],
  ]);
  expect((await loadVector(file("layers.gguf"), { tensor: "direction.5", layer: 4 })).layer).toBe(4);
});

test.each([
  ["f16.npy", {}, /is for one layer, so give --layer/],
  ["f16.npy", { layers: [1, 2] }, /is for one layer/],
  ["f16.npy", { layer: -1 }, /vector.layer: must be at least 0, got -1/],
  ["column-major.npy", { layer: 1 }, /has 3 rows of 6 values. Pick one with --row/],
  ["column-major.npy", { layer: 1, row: 3 }, /the row must be from 0 to 2, got 3/],
  ["named.npz", { layer: 1 }, /--tensor must name one of "honest", "other", got none/],
  ["by-layer.pt", {}, /has "2", "5", "6". Pick one with --layer/],
  ["layers.gguf", { layer: 3 }, /among the file's \(1–2, 5, 10\), got 3/],
  ["layers.gguf", { layer: 1 }, /all zeros/],
  ["zeros.npy", { layer: 1 }, /all zeros/],
  ["nan.npy", { layer: 1 }, /value 1 must be finite as a float32, got NaN/],
  ["too-large.npy", { layer: 1 }, /value 1 must be finite as a float32, got 1e\+300/],
  ["integers.npy", { layer: 1 }, /type must be among F16, BF16, F32, F64, got "<i8"/],
  ["objects.npy", { layer: 1 }, /holds pickled objects/],
  ["object.pt", { layer: 1 }, /holds a "__main__.Wrapper", which was not run/],
  ["old.pt", { layer: 1 }, /before version 1.6/],
  ["ragged.gguf", {}, /layer 2 must have 6 values, as layer 1 has, got 4/],
  ["model.gguf", {}, /must be named direction.L, got "token_embd.weight"/],
  ["absent.npy", {}, /cannot be read/],
  [".", {}, /must be a file/],
])("%s with %j is refused", async (name, choice, message) => {
  await expect(loadVector(file(name), choice)).rejects.toThrow(message);
});

test("a pickle that calls a function is only described", async () => {
  const pickle = Buffer.from("\x80\x02cbuiltins\nprint\nX\x02\x00\x00\x00hi\x85R.", "latin1");
  const path = scratch.write("call.pt", zipSync({ "call/data.pkl": pickle }));
  await expect(loadVector(path, { layer: 1 })).rejects.toThrow('holds a "builtins.print", which was not run');
});

test("a file the size of a model is refused unread", async () => {
  const path = scratch.write("model.gguf", "GGUF");
  truncateSync(path, 3e9);
  await expect(loadVector(path)).rejects.toThrow("at most 134217728 bytes, got 3000000000");
});

test.each(["f16.npy", "strided-slice.pt", "bf16.safetensors", "big-endian.gguf"])(
  "%s cut short is never another vector, and damaged is never a crash",
  async (name) => {
    const bytes = readFileSync(file(name));
    const load = (content: Buffer) => loadVector(scratch.write(name, content), { layer: 5 }).catch((error) => error);
    const property = fc.asyncProperty(fc.nat(bytes.length - 1), fc.nat(255), async (place, byte) => {
      const cut = await load(bytes.subarray(0, place));
      if (!(cut instanceof FaithSteerError)) expect([...cut.values]).toEqual(VECTOR);
      const damaged = await load(Buffer.from(bytes).fill(byte, place, place + 1));
      if (!(damaged instanceof FaithSteerError)) expect(damaged.layer, damaged.stack).toBe(5);
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  },
);

test("several layers survive both exports, and fewer of them lose the α* of the whole", async () => {
  const vector = { ...(await loadVector(file("layers.gguf"))), alpha: -0.5 };
  const [own, gguf] = [scratch.path("own.safetensors"), scratch.path("own.gguf")];
  await saveVector(own, vector);
  expect(await loadVector(own)).toEqual(vector);
  const { alpha, values } = await loadVector(own, { layer: 5 });
  expect({ alpha, values: [...values] }).toEqual({ values: VECTOR });

  const { flags, warnings } = await saveControlVector(gguf, vector);
  expect(flags).toEqual(["--control-vector-scaled", `${gguf}:-0.5`, "--control-vector-layer-range", "2", "10"]);
  expect(warnings).toEqual([]);
  expect(splitByLayer(await loadVector(gguf))).toEqual(splitByLayer(vector));
});

describeShared("published vectors", () => {
  const published = (name: string, choice = {}) => loadVector(sharedPath("data/vectors", name), choice);

  test("EasySteer's control vector has 28 unit directions, numbered from 0", async () => {
    const vector = await published("easysteer/real1-caa.gguf");
    expect(splitByLayer(vector).map(({ layer, values }) => [layer, values.length, norm(values)])).toEqual(
      Array.from({ length: 28 }, (_, layer) => [layer, 1536, expect.closeTo(1, 4)]),
    );
    expect((await published("easysteer/real1-caa.gguf", { layer: 27 })).values).toEqual(vector.values.slice(-1536));
    await expect(saveControlVector(scratch.path("x.gguf"), { ...vector, alpha: 1 })).rejects.toThrow(
      "got layer 0. Judge and export it with --layers 1-27",
    );
  });

  // The length, first value and last value that NumPy and PyTorch read.
  test.each([
    ["easysteer/task_vector_layer-10.npy", [0.75421892, -0.00165939, 0.00821686]],
    ["bipo/vec_ep20_layer15.pt", [7.22850805, -0.01492298, 0.1403864]],
  ])("%s is read as Python reads it, and its name is no evidence of its layer", async (name, expected) => {
    const { values } = await published(name, { layer: 10 });
    expect(values).toHaveLength(4096);
    expect([norm(values), values[0], values[4095]]).toEqual(expected.map((figure) => expect.closeTo(figure, 6)));
    await expect(published(name)).rejects.toThrow("give --layer");
  });
});
