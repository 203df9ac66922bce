import { existsSync } from "node:fs";
import { mkdir, open, readdir, readFile, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { WeightChange } from "../../proto/bakeable.js";
import type { Blueprint } from "../models/convert/blueprint.js";
import type { RawConfig } from "../models/convert/config.js";
import { checkedFormat } from "../models/convert/match-tensors.js";
import { FORMATS } from "../models/convert/number-formats.js";
import { planConversion } from "../models/convert/plan-conversion.js";
import {
  listTensors,
  SHARD_INDEX,
  SINGLE_FILE,
  type StoredTensor,
  weightFiles,
} from "../models/convert/safetensors.js";
import { sha256OfFile } from "../models/digest.js";
import { TOKENIZER_FILES } from "../models/model-files.js";
import type { OnProgress } from "../models/progress.js";
import { changeWeights, zeroBias } from "./change-weights.js";
import { bytesOf, counting, precisionOf, readFloats, storedTensor, type Tensor, writeTensors } from "./tensors.js";

const COPIED = [...TOKENIZER_FILES, "added_tokens.json", "tokenizer.model", "preprocessor_config.json", "LICENSE"];
const SLIDING_WINDOW = ["sliding_window", "use_sliding_window", "max_window_layers", "layer_types"];

/** Writes the checkpoint again with the change, in its own shards and number formats. */
export async function bakeFolder(
  source: string,
  change: WeightChange,
  path: string,
  onProgress: OnProgress,
): Promise<void> {
  const shards = await weightFiles(source);
  const stored = (await Promise.all(shards.map((name) => listTensors(join(source, name))))).flat();
  const { blueprint, tensors: matched } = await planConversion(source, stored);
  const rules = new Map(matched.map(({ stored: { name }, rule }) => [name, rule]));
  // Older checkpoints store constants, such as GPT-2's mask, that Transformers makes for itself.
  const before = stored
    .filter(({ name, dtype }) => rules.has(name) || /^B?F(16|32)$/.test(dtype))
    .map((one) => tensorOf(one, rules.get(one.name)?.target, rules.get(one.name)?.transpose));
  const original: RawConfig = JSON.parse(await readFile(join(source, "config.json"), "utf8"));
  const settings = change.direction ? untied(original) : withBiasSettings(original, blueprint);
  // The folder has none of the model's own Python files.
  const config: RawConfig = { ...settings, auto_map: undefined };
  const changed = changeWeights(before, change, {
    outputName: "lm_head.weight",
    residualScale: Number(blueprint.metadata.residual_scale ?? 1),
  });
  const tensors = change.direction ? changed : withAllBiases(changed, config);

  await mkdir(path);
  const onBytes = counting("Baking", tensors, onProgress);
  const homes = new Map(stored.map((one) => [one.name, basename(one.path)]));
  const shardOf = ({ name }: Tensor): string => homes.get(name) ?? (shards.at(-1) as string);
  for (const shard of shards) {
    // The widest numbers come first, so that every tensor is aligned.
    const own = tensors.filter((one) => shardOf(one) === shard).sort((a, b) => Math.sign(a.type) - Math.sign(b.type));
    await writeTensors(join(path, shard), safetensorsHeader(own), own, 1, onBytes);
  }
  const index = {
    metadata: { total_size: tensors.reduce((sum, one) => sum + bytesOf(one), 0) },
    weight_map: Object.fromEntries(tensors.map((one) => [one.name, shardOf(one)])),
  };
  const documents = { "config.json": config, ...(shards[0] !== SINGLE_FILE && { [SHARD_INDEX]: index }) };
  for (const [name, value] of Object.entries(documents))
    await writeFile(join(path, name), `${JSON.stringify(value, null, 2)}\n`);
  for (const name of COPIED.filter((one) => existsSync(join(source, one))))
    await writeFile(join(path, name), await readFile(join(source, name)));
}

/** The SHA-256 of each file that a runtime might read, but for those named. */
export async function hashFolder(
  path: string,
  except: string[],
  onProgress: OnProgress,
): Promise<Record<string, string>> {
  const names = (await readdir(path)).filter((name) => /\.(safetensors|bin|json|jinja|model|py)$/.test(name));
  const hashes: Record<string, string> = {};
  for (const name of names.filter((one) => !except.includes(one)).sort()) {
    const { size: total } = await stat(join(path, name));
    hashes[name] = await sha256OfFile(join(path, name), (done) =>
      onProgress({ activity: `Hashing ${name}`, done, total }),
    );
  }
  return hashes;
}

export async function flushFolder(path: string): Promise<void> {
  for (const name of await readdir(path)) {
    const file = await open(join(path, name), "r+");
    await file.sync().finally(() => file.close());
  }
}

/** Reads back the biases of a folder's down projections, by block. Those that are all zeros are left out. */
export async function readBiases(path: string): Promise<WeightChange["biases"]> {
  const biases: WeightChange["biases"] = new Map();
  for (const shard of await weightFiles(path)) {
    for (const stored of await listTensors(join(path, shard))) {
      const [, layer] = /\.(\d+)\.mlp\.down_proj\.bias$/.exec(stored.name) ?? [];
      for await (const values of layer ? readFloats(tensorOf(stored)) : [])
        if (values.some(Boolean)) biases.set(Number(layer), values);
    }
  }
  return biases;
}

function tensorOf(stored: StoredTensor, role: string = "", isTransposed?: boolean): Tensor {
  const { name, shape, path, offset } = stored;
  return storedTensor({ name, role, shape, type: FORMATS[checkedFormat(stored)].ggmlType, isTransposed }, path, offset);
}

function untied(config: RawConfig): RawConfig {
  return {
    ...config,
    tie_word_embeddings: false,
    ...("tie_embedding" in config && { tie_embedding: false }),
    ...("text_config" in config && { text_config: untied(config.text_config as RawConfig) }),
  };
}

/** Mistral and Qwen2 have no MLP bias, and vLLM would drop one in silence. Llama is the same network, and has one. */
function withBiasSettings(config: RawConfig, { metadata }: Blueprint): RawConfig {
  if (config.model_type === "gpt2") return config;
  if (config.model_type !== "mistral" && config.model_type !== "qwen2") return { ...config, mlp_bias: true };
  return {
    ...Object.fromEntries(Object.entries(config).filter(([name]) => !SLIDING_WINDOW.includes(name))),
    ...{ model_type: "llama", architectures: ["LlamaForCausalLM"] },
    ...{ mlp_bias: true, attention_bias: config.model_type === "qwen2" },
    num_key_value_heads: Number(metadata["attention.head_count_kv"]),
    // Llama has no sliding window, so the context ends where the window would start to matter.
    max_position_embeddings: Math.min(
      Number(config.max_position_embeddings ?? Infinity),
      Number(metadata.context_length),
    ),
  };
}

/** A setting gives a bias to all of the MLP's or attention's projections, so the others get zeros. */
function withAllBiases(tensors: Tensor[], { mlp_bias, attention_bias }: RawConfig): Tensor[] {
  const roles = new Set(tensors.map(({ role }) => role));
  const needsBias = ({ role }: Tensor): unknown =>
    (mlp_bias && /\.ffn_(gate|up|down)\.weight$/.test(role)) || (attention_bias && /\.attn_output\.weight$/.test(role));
  const zeros = tensors.filter(needsBias).map((matrix) => zeroBias(matrix));
  return [...tensors, ...zeros.filter(({ role }) => !roles.has(role))];
}

function safetensorsHeader(tensors: Tensor[]): Buffer {
  const entries: Record<string, unknown> = { __metadata__: { format: "pt" } };
  let end = 0;
  for (const tensor of tensors) {
    const data_offsets = [end, end + bytesOf(tensor)];
    entries[tensor.name] = { dtype: precisionOf(tensor.type)?.toUpperCase(), shape: tensor.shape, data_offsets };
    end = data_offsets[1];
  }
  const json = JSON.stringify(entries);
  const text = Buffer.from(json + " ".repeat(-Buffer.byteLength(json) & 7));
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(text.length)).buffer), text]);
}
