import { hash } from "node:crypto";
import { crc32 } from "node:zlib";
import { bytesToFloats } from "../../proto/float32.js";
import { AppendOnlyFile } from "../base/append-only.js";
import { parseStamped, stamp } from "../base/format.js";
import { sum } from "../base/numbers.js";

const KEY_BYTES = 16;

interface Place {
  /** Of the record's head. */
  start: number;
  length: number;
  isChecked?: boolean;
}

const digest = (key: string): string => hash("sha256", key).slice(0, 2 * KEY_BYTES);

/**
 * Captured residuals, read back only when needed, since a layer search's can outgrow memory. After a line of JSON,
 * each record is its key's hash, its length in bytes, the values' CRC-32 (from version 2) and little-endian float32s.
 */
export class ResidualStore {
  private readonly file: AppendOnlyFile;
  private readonly places = new Map<string, Place>();
  private readonly hasChecksums: boolean;
  private readonly headBytes: number;
  /** Reused, since gigabytes pass through it. */
  private records = Buffer.alloc(0);

  constructor(
    path: string,
    private readonly warn: (message: string) => void = () => {},
  ) {
    this.file = new AppendOnlyFile(path);
    if (this.file.read(0, 1).every((byte) => byte === 0)) {
      if (this.file.size > 0) this.warnOfDamage();
      this.file.keep(0);
      this.file.append(Buffer.from(`${JSON.stringify(stamp("residuals"))}\n`));
    }
    const [firstLine] = this.file.read(0, 256).toString("latin1").split("\n");
    this.hasChecksums = parseStamped(path, "residuals", firstLine).version > 1;
    this.headBytes = KEY_BYTES + (this.hasChecksums ? 8 : 4);
    let start = firstLine.length + 1;
    while (start + this.headBytes <= this.file.size) {
      const head = this.file.read(start, this.headBytes);
      const length = head.readUInt32LE(KEY_BYTES);
      // Past a damaged head, nothing says where the records are.
      if (length === 0) this.warnOfDamage();
      if (length === 0 || start + this.headBytes + length > this.file.size) break;
      this.places.set(head.toString("hex", 0, KEY_BYTES), { start, length });
      start += this.headBytes + length;
    }
    this.file.keep(start);
  }

  /** A damaged record is as good as absent, so it is computed again. */
  has(key: string): boolean {
    const name = digest(key);
    const place = this.places.get(name);
    if (!place || place.isChecked) return place !== undefined;
    const record = this.file.read(place.start, this.headBytes + place.length);
    const values = record.subarray(this.headBytes);
    // Without a checksum, only what no model gives can be told: a zero, or a value that is not finite.
    place.isChecked = this.hasChecksums
      ? record.readUInt32LE(KEY_BYTES + 4) === crc32(values)
      : bytesToFloats(values).every((value) => value !== 0 && Number.isFinite(value));
    if (!place.isChecked) {
      this.places.delete(name);
      this.warnOfDamage();
    }
    return place.isChecked;
  }

  get(key: string): Float32Array {
    const place = this.places.get(digest(key));
    if (!place) throw new Error(`no residual was stored for ${key}`);
    return bytesToFloats(this.file.read(place.start + this.headBytes, place.length));
  }

  /** The first residual for a key stands, so that vectors made from it come out the same again. */
  add(residuals: { key: string; bytes: Uint8Array }[]): void {
    const { headBytes } = this;
    const size = sum(residuals.map(({ bytes }) => headBytes + bytes.length));
    if (this.records.length < size) this.records = Buffer.alloc(size);
    const added = new Map<string, Place>();
    let end = 0;
    for (const { key, bytes } of residuals) {
      const name = digest(key);
      if (added.has(name) || (this.places.has(name) && this.has(key))) continue;
      this.records.write(name, end, "hex");
      this.records.writeUInt32LE(bytes.length, end + KEY_BYTES);
      if (this.hasChecksums) this.records.writeUInt32LE(crc32(bytes), end + KEY_BYTES + 4);
      this.records.set(bytes, end + headBytes);
      added.set(name, { start: this.file.size + end, length: bytes.length, isChecked: true });
      end += headBytes + bytes.length;
    }
    if (end > 0) this.file.append(this.records.subarray(0, end));
    for (const [name, place] of added) this.places.set(name, place);
  }

  private warnOfDamage(): void {
    this.warn(`${this.file.path}: some residuals are damaged, and are computed again.`);
  }

  close(): void {
    this.file.close();
  }
}
