import { open } from "node:fs/promises";
import type { OnProgress } from "../progress.js";
import type { Blueprint } from "./blueprint.js";
import type { Metadata } from "./config.js";
import { GGUF_ALIGNMENT, type GgufTensor, ggufHeader } from "./gguf-header.js";
import { FORMATS, type Precision } from "./number-formats.js";
import type { Plan } from "./plan-conversion.js";
import { convertTensor, targetOf } from "./tensor-converter.js";

interface Part {
  target: GgufTensor;
  sources: (AsyncIterable<Uint8Array> | Uint8Array[])[];
}

/** Streams the checkpoint into a GGUF that has no vocabulary: the checkpoint's own tokenizer stays in use. */
export async function writeGguf(path: string, plan: Plan, precision: Precision, onProgress: OnProgress): Promise<void> {
  const { blueprint } = plan;
  const parts = partsOf(plan, precision);
  const targets = parts.map((part) => part.target);
  const activity = `Converting to GGUF (${precision})`;
  const total = targets.reduce((sum, target) => sum + byteLength(target), 0);
  let done = 0;
  const file = await open(path, "w");
  try {
    await file.appendFile(alignedHeader(fileMetadata(blueprint, precision), targets));
    for (const { target, sources } of parts) {
      for (const chunks of sources) {
        for await (const chunk of chunks) {
          await file.appendFile(chunk);
          done += chunk.length;
          onProgress({ activity, done, total });
        }
      }
      await file.appendFile(new Uint8Array((GGUF_ALIGNMENT - (byteLength(target) % GGUF_ALIGNMENT)) % GGUF_ALIGNMENT));
    }
    await file.sync();
  } finally {
    await file.close();
  }
}

function partsOf({ blueprint, tensors }: Plan, precision: Precision): Part[] {
  const parts = new Map<string, Part>();
  for (const tensor of tensors) {
    const target = targetOf(tensor, precision);
    const sources = [...(parts.get(target.name)?.sources ?? []), convertTensor(tensor, precision)];
    if (sources.length > 1) target.shape = [sources.length, ...target.shape];
    parts.set(target.name, { target, sources });
  }
  for (const [name, divisors] of Object.entries(blueprint.ropeDivisors ?? {})) {
    const target: GgufTensor = { name: `${name}.weight`, shape: [divisors.length], format: "f32" };
    parts.set(target.name, { target, sources: [[new Uint8Array(Float32Array.from(divisors).buffer)]] });
  }
  return [...parts.values()];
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
