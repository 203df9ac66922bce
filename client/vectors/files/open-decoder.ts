// A sparse autoencoder's decoder, in a file too large to read whole.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { readHeader } from "../../../proto/safetensors.js";
import { FaithSteerError } from "../../base/errors.js";
import { readNpy } from "./npy.js";
import type { StoredTensor } from "./tensor.js";

export interface Decoder extends Omit<StoredTensor, "bytes"> {
  format: "safetensors" | "npz";
  /** Counted from its first value. */
  read(start: number, end: number): Promise<Buffer>;
}

// NumPy pads a plain array's header to 128 bytes.
const NPY_HEADER_BYTES = 1024;

/** Undefined unless the file has a tensor W_dec. */
export async function openDecoder(file: string): Promise<Decoder | undefined> {
  const read = (start: number, end: number): Promise<Buffer> => buffer(createReadStream(file, { start, end: end - 1 }));
  const start = (await read(0, 9).catch(() => Buffer.alloc(0))).toString("latin1");
  if (start.startsWith("PK\x03\x04")) return openInArchive(file);
  if (start[8] !== "{") return undefined;
  const { tensors } = await readHeader(
    (await stat(file)).size,
    (count) => read(0, count),
    (problem) => {
      throw new FaithSteerError(`${file}: ${problem}`);
    },
  );
  const found = tensors.find(({ name }) => /^w_dec$/i.test(name));
  if (!found) return undefined;
  const { name, dtype: type, shape, offset, bytes } = found;
  return {
    format: "safetensors",
    name,
    type,
    shape,
    read: (from, to) => read(offset + from, offset + Math.min(to, bytes)),
  };
}

async function openInArchive(file: string): Promise<Decoder | undefined> {
  const { openPromise } = await import("yauzl");
  const read = async (start: number, end: number): Promise<Buffer | undefined> => {
    const archive = await openPromise(file);
    for await (const entry of archive.eachEntry()) {
      if (!/^w_dec\.npy$/i.test(entry.fileName)) continue;
      const [from, to] = [start, end].map((place) => Math.min(place, entry.uncompressedSize));
      if (entry.compressionMethod !== 0) return await slice(await archive.openReadStreamPromise(entry), from, to);
      return await buffer(await archive.openReadStreamPromise(entry, { start: from, end: to }));
    }
  };
  // A damaged archive is reported when it is opened as any other vector file.
  const head = await read(0, NPY_HEADER_BYTES).catch(() => undefined);
  if (!head) return undefined;
  const { bytes, ...tensor } = readNpy(file, head, "W_dec");
  const offset = head.length - bytes.length;
  const damaged = (error: Error): never => {
    throw new FaithSteerError(`${file}: a zip archive that is cut short or damaged (${error.message})`);
  };
  return {
    format: "npz",
    ...tensor,
    read: async (from, to) => (await read(offset + from, offset + to).catch(damaged)) as Buffer,
  };
}

/** A compressed array has no offsets, so what comes before the slice is passed over. */
async function slice(stream: Readable, start: number, end: number): Promise<Buffer> {
  const kept: Buffer[] = [];
  let at = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    if (at + chunk.length > start) kept.push(chunk.subarray(Math.max(0, start - at), end - at));
    at += chunk.length;
    if (at >= end) break;
  }
  return Buffer.concat(kept);
}
