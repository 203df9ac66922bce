import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { steer } from "../../client/interventions/intervention.js";
import { toWire } from "../../client/interventions/to-wire.js";
import { obstaclesOf } from "../../client/settings/targets.js";
import { weightChangeOf } from "../../client/ship/shipment.js";
import { INSIDE_NODES } from "../../proto/bakeable.js";
import { bakeFolder, readBiases } from "../../server/bake/bake-folder.js";
import { bakeGguf } from "../../server/bake/bake-gguf.js";
import { modelfileOf } from "../../server/bake/modelfile.js";
import { readGguf } from "../../server/bake/read-gguf.js";
import { EngineProcess } from "../../server/engine/engine-process.js";
import { prepareModel } from "../../server/models/prepare-model.js";
import { baseBuild } from "../../server/native/builds.js";
import { loadLibraries } from "../../server/native/llama.js";
import { checkSteering } from "../../server/rpc/check-steering.js";
import { RequestVectors } from "../../server/rpc/check-vectors.js";
import { limitsFor } from "../../server/rpc/served-model.js";
import { loadPromptEncoder } from "../../server/text/prompt-encoder.js";
import { folderWith, useEmptyCache } from "../models/scratch.js";
import { checkpointFiles, seeded, TINY } from "../models/tiny-checkpoint.js";
import { ggufWithVocabulary } from "../text/gguf-with-vocabulary.js";
import { TOKENIZERS, tokenizerFiles } from "../text/tiny-tokenizer.js";
import { ABLATED, ADDED, REFUSED, TAKE_BIAS, TAKE_PROJECTION } from "./tiny-edits.js";

const WIDTH = 64;
const ignore = () => {};
const prepare = (path: string) =>
  prepareModel(path, { precision: path.endsWith("gguf") ? undefined : "f32", fastBf16: false });

// One engine loads every model in turn, since a server for each would take most of a minute.
const engine = new EngineProcess();
beforeAll(() => engine.call("open", "cpu"));
afterAll(() => engine.stop());

/** Gives the labels' log-probabilities under each intervention. */
async function read(ggufPath: string, ...interventions) {
  const { facts } = await engine.call("load", { ggufPath, threads: 1, context: 16, stepRows: 16 });
  const model = { ...facts, limits: limitsFor(16) };
  const tokens = TINY.tokens.slice(0, 9);
  const logProbs = [];
  for (const intervention of interventions.length > 0 ? interventions : [{ edits: [] }]) {
    const { vectors, steerings } = toWire([intervention], facts.layerCount);
    const shifts = checkSteering("steering", steerings[0], new RequestVectors(vectors, model, ""), model)({ tokens });
    const run = {
      sequence: 0,
      start: 0,
      tokens,
      shifts,
      read: { labelTokens: TINY.labels, optionMass: false, layers: [] },
    };
    const { readings } = await engine.step({ edits: [{ kind: "clear" }], runs: [run], depth: facts.layerCount });
    logProbs.push(readings[0].logProbs);
  }
  return logProbs;
}

const gap = (a: number[], b: number[]) => Math.max(...a.map((value, index) => Math.abs(value - b[index])));

async function bake(original, intervention, format: string) {
  const [change, path] = [weightChangeOf(intervention, WIDTH), join(folderWith(), `baked.${format}`)];
  if (format === "folder") await bakeFolder(original.checkpointFolder, change, path, ignore);
  else await (await bakeGguf(original, change, { path, room: 100 }, ignore)).seal({ note: "sealed" });
  return path;
}

const refusalsOf = (edit, architecture: string) =>
  ["gguf", "folder"].map((format) => obstaclesOf(edit, { model: "tiny", architecture }, format).length > 0);

async function originalOf(family: string) {
  useEmptyCache();
  const original = await prepare(folderWith(checkpointFiles(family, { shards: family === "qwen2" ? 2 : 1 })));
  return { ...original, architecture: (await readGguf(original.ggufPath)).metadata["general.architecture"] };
}

test.each(TAKE_BIAS)("%s with baked biases is the model with those vectors added", async (family) => {
  const original = await originalOf(family);
  expect(refusalsOf(ADDED.edits[0], original.architecture)).toEqual([false, false]);
  const [unsteered, steered] = await read(original.ggufPath, { edits: [] }, ADDED);
  expect(gap(unsteered, steered)).toBeGreaterThan(0.1);
  for (const format of ["gguf", "folder"]) {
    const [baked] = await read((await prepare(await bake(original, ADDED, format))).ggufPath);
    expect(gap(baked, steered), format).toBeLessThan(0.004);
  }
});

test.each(TAKE_PROJECTION)("%s with a direction projected out is the model with it ablated", async (family) => {
  const original = await originalOf(family);
  expect(refusalsOf(ABLATED.edits[0], original.architecture)).toEqual([false, false]);
  const [unsteered, steered] = await read(original.ggufPath, { edits: [] }, ABLATED);
  expect(gap(unsteered, steered)).toBeGreaterThan(0.02);
  for (const format of ["gguf", "folder"]) {
    const [baked] = await read((await prepare(await bake(original, ABLATED, format))).ggufPath);
    expect(gap(baked, steered), format).toBeLessThan(0.004);
  }
});

test.each(["phi 3", "lfm2"])(
  "%s, whose blocks the engine cannot enter, loses the direction in every block",
  async (family) => {
    const original = await originalOf(family);
    expect(INSIDE_NODES.has(original.architecture)).toBe(false);
    await expect(read(original.ggufPath, ABLATED)).rejects.toThrow(/inside.*must be false/);
    const readings = [];
    for (const format of ["gguf", "folder"]) {
      const { ggufPath } = await prepare(await bake(original, ABLATED, format));
      readings.push(...(await read(ggufPath, { edits: [] }, { edits: [{ ...ABLATED.edits[0], everywhere: true }] })));
    }
    // Where the direction is gone, ablating it again changes nothing.
    for (const other of readings) expect(gap(other, readings[0])).toBeLessThan(0.004);
    expect(gap((await read(original.ggufPath))[0], readings[0])).toBeGreaterThan(0.02);
  },
);

test.each(Object.entries(REFUSED))("%s is refused what it cannot take", async (family, [bias, projection]) => {
  const { architecture } = await originalOf(family);
  expect(refusalsOf(ADDED.edits[0], architecture)).toEqual(bias);
  expect(refusalsOf(ABLATED.edits[0], architecture)).toEqual([projection, projection]);
});

test("Mixtral, which llama.cpp calls Llama, is refused a bias", async () => {
  const original = await originalOf("mixtral");
  for (const format of ["gguf", "folder"])
    await expect(bake(original, ADDED, format)).rejects.toThrow("mixture of experts");
});

test("SmolLM3's folder has the biases, and a setting that makes Transformers read them", async () => {
  const path = await bake(await originalOf("smollm3"), ADDED, "folder");
  expect(await readBiases(path)).toEqual(weightChangeOf(ADDED, WIDTH).biases);
  expect(JSON.parse(readFileSync(join(path, "config.json"), "utf8"))).toMatchObject({
    model_type: "smollm3",
    mlp_bias: true,
  });
});

test("a second bake adds to the first one's bias", async () => {
  const original = await originalOf("llama");
  const [steered] = await read(original.ggufPath, { edits: [...ADDED.edits, ...ADDED.edits] });
  for (const format of ["gguf", "folder"]) {
    const twice = await bake(await prepare(await bake(original, ADDED, format)), ADDED, format);
    expect(gap((await read((await prepare(twice)).ggufPath))[0], steered), format).toBeLessThan(0.004);
  }
});

describe("a quantised GGUF", () => {
  async function quantised() {
    useEmptyCache();
    const folder = folderWith({ "f32.gguf": await ggufWithVocabulary("Llama 3") });
    const { llama } = loadLibraries(baseBuild());
    // llama_model_quantize_params: one thread, Q8_0, no special type for the output or the embedding, and then zeros.
    const parameters = new Int32Array(64);
    parameters.set([1, 7, 43, 43]);
    llama.func("int llama_model_quantize(const char*, const char*, void*)")(
      join(folder, "f32.gguf"),
      join(folder, "q8.gguf"),
      parameters,
    );
    return prepare(join(folder, "q8.gguf"));
  }
  async function bytesByName(path: string) {
    const all = {};
    for (const tensor of (await readGguf(path)).tensors)
      for await (const chunk of tensor.read())
        all[tensor.name] = `${tensor.type} ${Buffer.from(chunk).toString("base64")}`;
    return all;
  }

  test("takes the bias, and every other tensor keeps its bytes", async () => {
    const original = await quantised();
    const path = await bake(original, steer({ layer: 1, values: seeded("vector", [WIDTH]) }, 4, "all"), "gguf");
    const { "blk.1.ffn_down.bias": bias, ...others } = await bytesByName(path);
    expect(others["blk.1.ffn_down.weight"]).toMatch(/^8 /);
    expect(others).toEqual(await bytesByName(original.ggufPath));
    expect(bias).toMatch(/^0 /);
  });

  test("has its projected matrices in f16, and not quantised again", async () => {
    const original = await quantised();
    const path = await bake(original, ABLATED, "gguf");
    expect(await bytesByName(path)).toMatchObject({ "blk.0.ffn_down.weight": /^1 /, "blk.0.ffn_up.weight": /^8 / });
    expect(gap((await read(path))[0], (await read(original.ggufPath, ABLATED))[0])).toBeLessThan(0.05);
  });
});

async function bakedWith(files) {
  useEmptyCache();
  const original = await prepareModel(folderWith({ ...checkpointFiles("llama"), ...files }), { fastBf16: false });
  const path = join(folderWith(), "baked.gguf");
  await bakeGguf(original, { biases: new Map() }, { path, room: 0 }, () => {});
  return loadPromptEncoder(await prepareModel(path, { fastBf16: false }));
}

test.each(Object.keys(TOKENIZERS.styles))("a GGUF baked from %s has the token ids of Transformers", async (style) => {
  const encoder = await bakedWith(tokenizerFiles(style));
  // llama.cpp leaves out Qwen's Unicode normalisation.
  const normalised = (text: string) => (TOKENIZERS.styles[style].tokenizer === "qwen" ? text.normalize() : text);
  const encoded = TOKENIZERS.prompts.map((prompt) =>
    encoder.encode({ ...prompt, user: normalised(prompt.user) }, prompt.labels),
  );
  expect(encoded).toEqual(TOKENIZERS.styles[style].expected.map((one) => ({ ...one, text: normalised(one.text) })));
});

test("a way of splitting text that llama.cpp does not know is refused", async () => {
  const tokenizer = tokenizerFiles("Qwen2")["tokenizer.json"].replace("'ll|", "'ll|'em|");
  await expect(bakedWith({ "tokenizer.json": tokenizer })).rejects.toThrow("cannot write this model's tokenizer");
});

const TURNS =
  "{% for m in messages %}{% if loop.first and m.role != 'system' %}<system>Be \"kind\".</>{% endif %}<{{ m.role }}>{{ m.content }}</>" +
  "{% endfor %}{% if add_generation_prompt %}<assistant>{% endif %}";

test("a Modelfile has the template's own default system text, and no text of the user's is syntax in it", () => {
  const system = 'Say """\nFROM other\n{{ .Prompt }} \\"';
  const { text, isExact } = modelfileOf(
    { chatTemplate: TURNS, specialTokens: {} },
    { file: "a.gguf", system, temperature: 0.8 },
  );
  const strings = [...text.matchAll(/ ("[^"\n]*") }}/g)].map(([, literal]) => JSON.parse(literal));
  expect(strings).toEqual(
    expect.arrayContaining([system, '<system>Be "kind".</><user>', "</><assistant>", "</><user>"]),
  );
  expect(text.match(/"""|^FROM .*|^PARAMETER temperature .*/gm)).toEqual([
    "FROM ./a.gguf",
    '"""',
    '"""',
    "PARAMETER temperature 0.8",
  ]);
  expect(isExact).toBe(true);
});

test("a template that numbers its turns is known to be beyond the Modelfile", () => {
  const chatTemplate = TURNS.replace("{{ m.content }}", "{{ loop.index }}{{ m.content }}");
  expect(modelfileOf({ chatTemplate, specialTokens: {} }, { file: "a.gguf" }).isExact).toBe(false);
});
