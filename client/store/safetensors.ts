import { z } from "zod";
import { floatsToBytes } from "../../proto/float32.js";
import { FaithSteerError } from "../errors.js";
import { readValues, type StoredTensor } from "../exchange/tensor.js";

export interface Tensors {
  metadata: Record<string, string>;
  tensors: Record<string, Float32Array>;
}

// The format's own limit. A longer header is some other file's first bytes.
const MOST_HEADER_BYTES = 100_000_000;

const size = z.int().min(0);
const entry = z.object({ dtype: z.string(), shape: z.array(size), data_offsets: z.tuple([size, size]) });
const header = z.object({ __metadata__: z.record(z.string(), z.string()).nullish() }).catchall(entry);

/** Writes float32 tensors as safetensors: a length, a JSON header, and the values. With `rows`, they are matrices. */
export function encodeTensors({ metadata, tensors }: Tensors, rows?: number): Buffer {
  const entries: Record<string, unknown> = { __metadata__: metadata };
  let offset = 0;
  for (const [name, { length, byteLength }] of Object.entries(tensors)) {
    entries[name] = {
      dtype: "F32",
      shape: rows ? [rows, length / rows] : [length],
      data_offsets: [offset, offset + byteLength],
    };
    offset += byteLength;
  }
  const json = JSON.stringify(entries);
  const aligned = Buffer.from(json + " ".repeat(-Buffer.byteLength(json) & 7));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(aligned.length));
  return Buffer.concat([length, aligned, ...Object.values(tensors).map(floatsToBytes)]);
}

export function listTensors(file: string, bytes: Buffer): { metadata: Tensors["metadata"]; tensors: StoredTensor[] } {
  const requireLength = (length: number): void => {
    if (length > bytes.length)
      throw new FaithSteerError(`${file}: cut short: needs ${length} bytes, got ${bytes.length}`);
  };
  const start = 8 + Number(bytes.readBigUInt64LE());
  if (start < MOST_HEADER_BYTES) requireLength(start);
  let parsed: z.output<typeof header>;
  try {
    parsed = header.parse(JSON.parse(bytes.toString("utf8", 8, start)));
  } catch {
    throw new FaithSteerError(`${file}: not a safetensors file`);
  }
  const { __metadata__: metadata, ...entries } = parsed;
  const tensors = Object.entries(entries).map(([name, { dtype, shape, data_offsets }]): StoredTensor => {
    const [from, to] = data_offsets.map((offset) => start + offset);
    requireLength(to);
    return { name, type: dtype, shape, bytes: bytes.subarray(from, to) };
  });
  return { metadata: metadata ?? {}, tensors };
}

/** Every tensor, flat. */
export function decodeTensors(file: string, bytes: Buffer): Tensors {
  const { metadata, tensors } = listTensors(file, bytes);
  return { metadata, tensors: Object.fromEntries(tensors.map((tensor) => [tensor.name, readValues(file, tensor)])) };
}
