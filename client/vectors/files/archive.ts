// The zip archives that `torch.save` and `numpy.savez` write. They may be gigabytes, so entries are read as streams.
import { buffer } from "node:stream/consumers";
import type { Entry } from "yauzl";
import { FaithSteerError } from "../../base/errors.js";

export interface Archive {
  /** Each entry's size when it is unpacked. */
  sizes: Map<string, number>;
  /** The bytes of an entry from `start` up to `end`, or up to the entry's own end if that comes first. */
  stream(name: string, start?: number, end?: number): AsyncIterable<Buffer>;
  read(name: string, start?: number, end?: number): Promise<Buffer>;
}

export const ZIP_MAGIC = "PK\x03\x04";

export async function withArchive<T>(file: string, use: (archive: Archive) => Promise<T>): Promise<T> {
  const damaged = (error: Error): never => {
    throw new FaithSteerError(`${file}: a zip archive that is cut short or damaged (${error.message})`);
  };
  const { openPromise } = await import("yauzl");
  const zip = await openPromise(file, { autoClose: false }).catch(damaged);
  const entries = new Map<string, Entry>();

  async function* stream(name: string, start = 0, end = Infinity): AsyncIterable<Buffer> {
    const entry = entries.get(name) as Entry;
    const [from, to] = [start, end].map((place) => Math.min(place, entry.uncompressedSize));
    // A compressed entry has no offsets, so the bytes before `start` are unpacked and passed over.
    const isStored = entry.compressionMethod === 0;
    let at = isStored ? from : 0;
    try {
      for await (const chunk of await zip.openReadStreamPromise(entry, isStored ? { start: from, end: to } : {})) {
        if (at + chunk.length > from) yield chunk.subarray(Math.max(0, from - at), to - at);
        at += chunk.length;
        if (at >= to) return;
      }
    } catch (error) {
      damaged(error as Error);
    }
  }

  try {
    try {
      for await (const entry of zip.eachEntry()) entries.set(entry.fileName, entry);
    } catch (error) {
      damaged(error as Error);
    }
    const sizes = new Map([...entries].map(([name, { uncompressedSize }]) => [name, uncompressedSize]));
    return await use({ sizes, stream, read: (...range) => buffer(stream(...range)) });
  } finally {
    zip.close();
  }
}
