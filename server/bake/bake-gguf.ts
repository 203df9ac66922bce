import { writeFile } from "node:fs/promises";
import type { WeightChange } from "../../proto/bakeable.js";
import { GGUF_ALIGNMENT, ggufHeader, type HeaderValues } from "../models/convert/gguf-header.js";
import { interleavedRow } from "../models/convert/layouts.js";
import { FORMATS } from "../models/convert/number-formats.js";
import type { PreparedModel } from "../models/prepare-model.js";
import type { OnProgress } from "../models/progress.js";
import { changeWeights } from "./change-weights.js";
import { type Gguf, hashGguf, readGguf } from "./read-gguf.js";
import { counting, rowBytesOf, type Tensor, writeTensors } from "./tensors.js";
import { vocabularyOf } from "./vocabulary.js";

export interface BakedGguf {
  hashes: Record<string, string>;
  /** Puts these texts into the metadata, in the room that was kept for them, and flushes the file to the disk. */
  seal(texts: Record<string, string | undefined>): Promise<void>;
}

// The weights start on a cache line.
const DATA_ALIGNMENT = 2 * GGUF_ALIGNMENT;
const LAYOUT_KEYS = /^(split\.|general\.alignment$|faithsteer\.)/;

/** Copies the model's GGUF with the change. All other tensors keep their bytes, so nothing is quantised again. */
export async function bakeGguf(
  { ggufPath, checkpointFolder }: PreparedModel,
  change: WeightChange,
  { path, room }: { path: string; room: number },
  onProgress: OnProgress,
): Promise<BakedGguf> {
  const source = await readGguf(ggufPath);
  const architecture = `${source.metadata["general.architecture"]}`;
  const relabelled = architecture === "qwen2" && !change.direction ? qwen2AsLlama(source) : undefined;
  const tensors = changeWeights(relabelled?.tensors ?? source.tensors, change, {
    outputName: "output.weight",
    biasType: FORMATS.f32.ggmlType,
    residualScale: Number(source.metadata[`${architecture}.residual_scale`]) || 1,
  });
  const dropped = Object.keys(source.metadata).filter((key) => LAYOUT_KEYS.test(key));
  const values: HeaderValues = {
    ...Object.fromEntries(dropped.map((key) => [key, undefined])),
    ...(checkpointFolder && vocabularyOf(checkpointFolder, Number(source.metadata[`${architecture}.vocab_size`]))),
    ...relabelled?.values,
  };
  const headerWith = (texts: HeaderValues, padding: number = 0): Buffer =>
    ggufHeader({ ...values, ...texts, "faithsteer.padding": " ".repeat(padding) }, tensors, ggufPath);
  const bare = headerWith({}).length;
  const length = Math.ceil((bare + room) / DATA_ALIGNMENT) * DATA_ALIGNMENT;

  await writeTensors(
    path,
    headerWith({}, length - bare),
    tensors,
    GGUF_ALIGNMENT,
    counting("Baking", tensors, onProgress),
  );
  return {
    hashes: await hashGguf(await readGguf(path), onProgress),
    seal: (texts) => writeFile(path, headerWith(texts, length - headerWith(texts).length), { flag: "r+", flush: true }),
  };
}

/** llama.cpp's Qwen2 has no MLP bias. Its Llama is the same network, once the rows of the queries and keys are interleaved. */
function qwen2AsLlama({ metadata, floatKeys, tensors }: Gguf): { values: HeaderValues; tensors: Tensor[] } {
  const values: HeaderValues = { "general.architecture": "llama" };
  for (const [key, value] of Object.entries(metadata).filter(([name]) => name.startsWith("qwen2."))) {
    const isInteger = typeof value === "number" && !floatKeys.includes(key);
    values[key.replace("qwen2", "llama")] = isInteger ? BigInt(value) : (value as HeaderValues[string]);
    values[key] = undefined;
  }
  const headSize = Number(metadata["qwen2.embedding_length"]) / Number(metadata["qwen2.attention.head_count"]);
  const interleaved = (tensor: Tensor): Tensor => ({
    ...tensor,
    async *read() {
      const isBias = tensor.shape.length === 1;
      const size = rowBytesOf(tensor) / (isBias ? tensor.shape[0] : 1);
      for (let first = 0; first < (isBias ? 1 : tensor.shape[0]); first += headSize) {
        const chunks: Buffer[] = [];
        for await (const chunk of tensor.read(first, isBias ? 1 : first + headSize)) chunks.push(Buffer.from(chunk));
        const rows = Buffer.concat(chunks);
        const starts = Array.from({ length: rows.length / size }, (_, row) => size * interleavedRow(row, headSize));
        yield Buffer.concat(starts.map((start) => rows.subarray(start, start + size)));
      }
    },
  });
  return { values, tensors: tensors.map((one) => (/\.attn_[qk]\./.test(one.role) ? interleaved(one) : one)) };
}
