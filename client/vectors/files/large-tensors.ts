// Lists the tensors of a file that is too large to read whole, such as a sparse autoencoder, and reads parts of them.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { readHeader } from "../../../proto/safetensors.js";
import { FaithSteerError } from "../../base/errors.js";
import { type Archive, withArchive, ZIP_MAGIC } from "./archive.js";
import { readNpy } from "./npy.js";
import type { StoredTensor } from "./tensor.js";
import { describeTorch, findPickle } from "./torch.js";

export interface LargeTensor extends Omit<StoredTensor, "bytes"> {
  /** The offsets are in bytes, from the tensor's first value. */
  stream(start: number, end: number): AsyncIterable<Buffer>;
}

export interface LargeFile {
  format: "safetensors" | "npz" | "pt";
  tensors: LargeTensor[];
}

// NumPy pads a plain array's header to 128 bytes.
const NPY_HEADER_BYTES = 1024;

/** Returns undefined, without calling `use`, for a file in any other format. */
export async function withLargeFile<T>(file: string, use: (opened: LargeFile) => Promise<T>): Promise<T | undefined> {
  const stream = (start: number, end: number): AsyncIterable<Buffer> => createReadStream(file, { start, end: end - 1 });
  const start = (await buffer(stream(0, 9)).catch(() => Buffer.alloc(0))).toString("latin1");
  if (start.startsWith(ZIP_MAGIC)) return withArchive(file, async (archive) => use(await listArchive(file, archive)));
  if (start[8] !== "{") return undefined;
  const header = await readHeader(
    (await stat(file)).size,
    (count) => buffer(stream(0, count)),
    (problem) => {
      throw new FaithSteerError(`${file}: ${problem}`);
    },
  );
  const tensors = header.tensors.map(
    ({ name, dtype: type, shape, offset, bytes }): LargeTensor => ({
      ...{ name, type, shape },
      async *stream(from, to) {
        if (from < bytes) yield* stream(offset + from, offset + Math.min(to, bytes));
      },
    }),
  );
  return use({ format: "safetensors", tensors });
}

/** Takes `count` values of `size` bytes each, which lie `step` values apart, starting at the value `first`. */
export async function readEvery(
  tensor: LargeTensor,
  { first, step, count, size }: Record<"first" | "step" | "count" | "size", number>,
): Promise<Buffer> {
  const picked: number[] = [];
  const placeOf = (byte: number): number => Math.floor(byte / size) * step * size + (byte % size);
  let at = 0;
  for await (const chunk of tensor.stream(first * size, (first + (count - 1) * step + 1) * size)) {
    while (picked.length < count * size && placeOf(picked.length) < at + chunk.length) {
      picked.push(chunk[placeOf(picked.length) - at]);
    }
    at += chunk.length;
  }
  return Buffer.from(picked);
}

async function listArchive(file: string, archive: Archive): Promise<LargeFile> {
  const within = (entry: string, offset: number): LargeTensor["stream"] => {
    return (start, end) => archive.stream(entry, offset + start, offset + end);
  };
  const pickle = findPickle(archive);
  if (pickle) {
    const described = await describeTorch(file, archive, pickle);
    return { format: "pt", tensors: described.map((one) => ({ ...one, stream: within(one.entry, one.offset) })) };
  }
  const tensors: LargeTensor[] = [];
  for (const entry of [...archive.sizes.keys()].filter((name) => name.endsWith(".npy"))) {
    const head = await archive.read(entry, 0, NPY_HEADER_BYTES);
    const { bytes, ...tensor } = readNpy(file, head, entry.slice(0, -".npy".length));
    tensors.push({ ...tensor, stream: within(entry, head.length - bytes.length) });
  }
  return { format: "npz", tensors };
}
