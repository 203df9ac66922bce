import { z } from "zod";
import { bytesToFloats, floatsToBytes } from "../../proto/float32.js";
import { FaithSteerError } from "../errors.js";

export interface Tensors {
  metadata: Record<string, string>;
  tensors: Record<string, Float32Array>;
}

const entry = z.object({ dtype: z.string(), data_offsets: z.tuple([z.int().min(0), z.int().min(0)]) });
const header = z.object({ __metadata__: z.record(z.string(), z.string()).default({}) }).catchall(entry);

/** Writes flat float32 tensors in the safetensors format: a length, a JSON header, and the values. */
export function encodeTensors({ metadata, tensors }: Tensors): Buffer {
  const entries: Record<string, unknown> = { __metadata__: metadata };
  let offset = 0;
  for (const [name, { length, byteLength }] of Object.entries(tensors)) {
    entries[name] = { dtype: "F32", shape: [length], data_offsets: [offset, offset + byteLength] };
    offset += byteLength;
  }
  const json = JSON.stringify(entries);
  const aligned = Buffer.from(json + " ".repeat(-Buffer.byteLength(json) & 7));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(aligned.length));
  return Buffer.concat([length, aligned, ...Object.values(tensors).map(floatsToBytes)]);
}

export function decodeTensors(file: string, bytes: Buffer): Tensors {
  let start: number;
  let parsed: z.output<typeof header>;
  try {
    start = 8 + Number(bytes.readBigUInt64LE());
    parsed = header.parse(JSON.parse(bytes.toString("utf8", 8, start)));
  } catch {
    throw new FaithSteerError(`${file}: not a safetensors file`);
  }
  const { __metadata__: metadata, ...entries } = parsed;
  const tensors = Object.entries(entries).map(([name, { dtype, data_offsets }]) => {
    const [from, to] = data_offsets.map((offset) => start + offset);
    if (dtype !== "F32") throw new FaithSteerError(`${file}: tensor ${name} must be F32, got ${dtype}`);
    if (to > bytes.length) throw new FaithSteerError(`${file}: cut short: needs ${to} bytes, got ${bytes.length}`);
    return [name, bytesToFloats(bytes.subarray(from, to))];
  });
  return { metadata, tensors: Object.fromEntries(tensors) };
}
