import { floatsToBytes } from "../../../proto/float32.js";
import { readHeader } from "../../../proto/safetensors.js";
import { FaithSteerError } from "../../base/errors.js";
import type { StoredTensor } from "./tensor.js";

export interface Tensors {
  metadata: Record<string, string>;
  tensors: Record<string, Float32Array>;
}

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

export async function listTensors(
  file: string,
  bytes: Buffer,
): Promise<{ metadata: Tensors["metadata"]; tensors: StoredTensor[] }> {
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${file}: ${problem}`);
  };
  const { metadata, tensors } = await readHeader(bytes.length, (count) => bytes.subarray(0, count), fail);
  const stored = tensors.map(({ name, dtype: type, shape, offset, bytes: length }) => {
    return { name, type, shape, bytes: bytes.subarray(offset, offset + length) };
  });
  return { metadata, tensors: stored };
}
