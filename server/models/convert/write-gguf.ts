import { open } from "node:fs/promises";
import type { OnProgress } from "../progress.js";
import type { Blueprint } from "./blueprint.js";
import type { Metadata } from "./config.js";
import { GGUF_ALIGNMENT, type GgufTensor, ggufHeader } from "./gguf-header.js";
import type { MatchedTensor } from "./match-tensors.js";
import { FORMATS, type Precision } from "./number-formats.js";
import { convertTensor, targetOf } from "./tensor-converter.js";

export interface Conversion {
  blueprint: Blueprint;
  tensors: MatchedTensor[];
  precision: Precision;
}

/** Streams the checkpoint into a GGUF that has no vocabulary: the checkpoint's own tokenizer stays in use. */
export async function writeGguf(path: string, conversion: Conversion, onProgress: OnProgress): Promise<void> {
  const { blueprint, tensors, precision } = conversion;
  const parts: { target: GgufTensor; chunks: AsyncIterable<Uint8Array> | Uint8Array[] }[] = tensors.map((tensor) => {
    const target = targetOf(tensor, precision);
    return { target, chunks: convertTensor(tensor, target) };
  });
  if (blueprint.ropeDivisors) {
    const divisors = Float32Array.from(blueprint.ropeDivisors);
    const target: GgufTensor = { name: "rope_freqs.weight", shape: [divisors.length], format: "f32" };
    parts.push({ target, chunks: [new Uint8Array(divisors.buffer)] });
  }
  const targets = parts.map((part) => part.target);
  const activity = `Converting to GGUF (${precision})`;
  const total = targets.reduce((sum, target) => sum + byteLength(target), 0);
  let done = 0;
  const file = await open(path, "w");
  try {
    await file.appendFile(alignedHeader(fileMetadata(blueprint, precision), targets));
    for (const { target, chunks } of parts) {
      for await (const chunk of chunks) {
        await file.appendFile(chunk);
        done += chunk.length;
        onProgress({ activity, done, total });
      }
      await file.appendFile(new Uint8Array((GGUF_ALIGNMENT - (byteLength(target) % GGUF_ALIGNMENT)) % GGUF_ALIGNMENT));
    }
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Starts the weights on a cache line, which GGUF's own alignment does not: a 512-bit load would straddle two. */
function alignedHeader(metadata: Metadata, tensors: GgufTensor[]): Buffer {
  const [short, long] = [0, GGUF_ALIGNMENT].map((length) =>
    ggufHeader({ ...metadata, "faithsteer.padding": " ".repeat(length) }, tensors),
  );
  return short.length % (2 * GGUF_ALIGNMENT) === 0 ? short : long;
}

function byteLength({ shape, format }: GgufTensor): number {
  return shape.reduce((product, size) => product * size, FORMATS[format].bytes);
}

function fileMetadata({ architecture, metadata }: Blueprint, precision: Precision): Metadata {
  return {
    "general.architecture": architecture,
    "general.file_type": BigInt(FORMATS[precision].fileType),
    "tokenizer.ggml.model": "none",
    ...Object.fromEntries(Object.entries(metadata).map(([key, value]) => [`${architecture}.${key}`, value])),
  };
}
