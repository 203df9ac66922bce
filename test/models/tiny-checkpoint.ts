import { readFileSync } from "node:fs";
import { crc32 } from "node:zlib";
import { tokenizerFiles } from "../text/tiny-tokenizer.js";
import type { Files } from "./scratch.js";

export const TINY = JSON.parse(readFileSync(new URL("../fixtures/tiny-checkpoints.json", import.meta.url), "utf8"));
export const CHECKPOINTS = { ...TINY.models, ...TINY.hybrids };

export type Tensors = Record<string, { shape: number[]; values: Float32Array; dtype?: string }>;

/** The generator of test/oracles/tiny_checkpoints.py. */
export function seeded(name: string, shape: number[]) {
  const isNorm = shape.length === 1 && name.endsWith("weight");
  const seed = crc32(name);
  return new Float32Array(shape.reduce((product, size) => product * size)).map((_, index) => {
    let bits = Math.imul(index, 0x9e3779b1) + seed;
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return isNorm ? ((bits >>> 25) + 32) / 128 : ((bits >>> 25) - 64) / 256;
  });
}

export function tensor(name: string, shape: number[]) {
  return { shape, values: seeded(name, shape) };
}

interface Variation {
  config?: Record<string, unknown>;
  dtype?: "F32" | "F16" | "BF16";
  shards?: number;
  edit?(tensors: Tensors): void;
}

/** A `*` in a name stands for every block. */
function tensorsOf(shapes: Record<string, number[]>, config) {
  const depth = (config.text_config ?? config).num_hidden_layers ?? config.n_layer;
  const tensors: Tensors = {};
  for (const [pattern, shape] of Object.entries(shapes)) {
    for (let layer = 0; layer < depth; layer++) {
      const name = pattern.replace("*", String(layer));
      tensors[name] ??= tensor(name, shape);
    }
  }
  return tensors;
}

/** The files of one of the fixture's adapters, whose base model is at `base`. */
export function adapterFiles(name: string, base: string, { config, dtype = "F32", edit }: Variation = {}): Files {
  const adapter = TINY.adapters[name];
  const tensors = tensorsOf(adapter.shapes, CHECKPOINTS[adapter.base].config);
  edit?.(tensors);
  return {
    "adapter_config.json": JSON.stringify({ ...adapter.config, base_model_name_or_path: base, ...config }),
    "adapter_model.safetensors": safetensors(tensors, dtype),
  };
}

/** The files of one of the fixture's checkpoints. */
export function checkpointFiles(model: string, { config, dtype = "F32", shards = 1, edit }: Variation = {}): Files {
  const tensors = tensorsOf(CHECKPOINTS[model].shapes, CHECKPOINTS[model].config);
  edit?.(tensors);
  const files: Files = {
    ...tokenizerFiles("Llama 3"),
    "config.json": JSON.stringify({ ...CHECKPOINTS[model].config, ...config }),
  };
  if (shards === 1) return { ...files, "model.safetensors": safetensors(tensors, dtype) };
  const weight_map = Object.fromEntries(
    Object.keys(tensors).map((name, index) => [name, `model-${(index % shards) + 1}-of-${shards}.safetensors`]),
  );
  for (const shard of new Set(Object.values(weight_map))) {
    const held = Object.entries(tensors).filter(([name]) => weight_map[name] === shard);
    files[shard] = safetensors(Object.fromEntries(held), dtype);
  }
  return { ...files, "model.safetensors.index.json": JSON.stringify({ weight_map }) };
}

function safetensors(tensors: Tensors, dtype: string) {
  const header: Record<string, unknown> = { __metadata__: { format: "pt" } };
  let end = 0;
  const data = Object.entries(tensors).map(([name, { shape, values, dtype: own = dtype }]) => {
    const bytes = new Uint8Array(narrow(values, own).buffer);
    header[name] = { dtype: own, shape, data_offsets: [end, end + bytes.length] };
    end += bytes.length;
    return bytes;
  });
  const json = Buffer.from(JSON.stringify(header));
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(json.length)).buffer), json, ...data]);
}

/** Exact for the generator's numbers. */
function narrow(values: Float32Array, dtype: string) {
  const words = new Uint32Array(values.buffer);
  if (dtype === "BF16") return Uint16Array.from(words, (word) => word >>> 16);
  if (dtype !== "F16") return words;
  return Uint16Array.from(
    words,
    (word) => word && ((word >>> 16) & 0x8000) | (((word & 0x7fffffff) >>> 13) - (112 << 10)),
  );
}
