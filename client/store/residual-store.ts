import { hash } from "node:crypto";
import { bytesToFloats } from "../../proto/float32.js";
import { sum } from "../numbers.js";
import { AppendOnlyFile } from "./append-only.js";
import { parseStamped, stamp } from "./format.js";

const KEY_BYTES = 16;
const HEAD_BYTES = KEY_BYTES + 4;

interface Place {
  start: number;
  length: number;
}

const digest = (key: string): string => hash("sha256", key).slice(0, 2 * KEY_BYTES);

/**
 * Captured residuals, read back only when needed, since a layer search's can outgrow memory. After a line
 * of JSON, each record is its key's hash, its length in bytes and little-endian float32 values.
 */
export class ResidualStore {
  private readonly file: AppendOnlyFile;
  private readonly places = new Map<string, Place>();
  /** Reused, since gigabytes pass through it. */
  private records = Buffer.alloc(0);

  constructor(path: string) {
    this.file = new AppendOnlyFile(path);
    if (this.file.size === 0) this.file.append(Buffer.from(`${JSON.stringify(stamp("residuals"))}\n`));
    const [firstLine] = this.file.read(0, 256).toString("latin1").split("\n");
    parseStamped(path, "residuals", firstLine);
    let end = firstLine.length + 1;
    while (end + HEAD_BYTES <= this.file.size) {
      const head = this.file.read(end, HEAD_BYTES);
      const place = { start: end + HEAD_BYTES, length: head.readUInt32LE(KEY_BYTES) };
      if (place.start + place.length > this.file.size) break;
      this.places.set(head.toString("hex", 0, KEY_BYTES), place);
      end = place.start + place.length;
    }
    this.file.keep(end);
  }

  has(key: string): boolean {
    return this.places.has(digest(key));
  }

  get(key: string): Float32Array {
    const place = this.places.get(digest(key));
    if (!place) throw new Error(`no residual was stored for ${key}`);
    return bytesToFloats(this.file.read(place.start, place.length));
  }

  /** The first residual for a key stands, so that vectors made from it come out the same again. */
  add(residuals: { key: string; bytes: Uint8Array }[]): void {
    const size = sum(residuals.map(({ bytes }) => HEAD_BYTES + bytes.length));
    if (this.records.length < size) this.records = Buffer.alloc(size);
    const added = new Map<string, Place>();
    let end = 0;
    for (const { key, bytes } of residuals) {
      const name = digest(key);
      if (this.places.has(name) || added.has(name)) continue;
      this.records.write(name, end, "hex");
      this.records.writeUInt32LE(bytes.length, end + KEY_BYTES);
      this.records.set(bytes, end + HEAD_BYTES);
      added.set(name, { start: this.file.size + end + HEAD_BYTES, length: bytes.length });
      end += HEAD_BYTES + bytes.length;
    }
    if (end > 0) this.file.append(this.records.subarray(0, end));
    for (const [name, place] of added) this.places.set(name, place);
  }

  close(): void {
    this.file.close();
  }
}
