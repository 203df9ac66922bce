import { hash } from "node:crypto";
import { bytesToFloats } from "../../proto/float32.js";
import { AppendOnlyFile } from "./append-only.js";
import { parseStamped, stamp } from "./format.js";

const KEY_BYTES = 16;
const HEAD_BYTES = KEY_BYTES + 4;

const digest = (key: string): string => hash("sha256", key).slice(0, 2 * KEY_BYTES);

/**
 * Captured residuals, read back only when needed, since a layer search's can outgrow memory. After a line
 * of JSON, each record is its key's hash, its length in bytes and little-endian float32 values.
 */
export class ResidualStore {
  private readonly file: AppendOnlyFile;
  private readonly places = new Map<string, { start: number; length: number }>();
  /** Reused, since gigabytes pass through it. */
  private record = Buffer.alloc(0);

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
  add(key: string, bytes: Uint8Array): void {
    const name = digest(key);
    if (this.places.has(name)) return;
    const length = HEAD_BYTES + bytes.length;
    if (this.record.length !== length) this.record = Buffer.alloc(length);
    this.record.write(name, "hex");
    this.record.writeUInt32LE(bytes.length, KEY_BYTES);
    this.record.set(bytes, HEAD_BYTES);
    const start = this.file.size + HEAD_BYTES;
    this.file.append(this.record);
    this.places.set(name, { start, length: bytes.length });
  }

  close(): void {
    this.file.close();
  }
}
