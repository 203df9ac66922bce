import { hash } from "node:crypto";
import { AppendOnlyFile } from "../base/append-only.js";
import { FaithSteerError } from "../base/errors.js";
import { parseStamped, stamp } from "../base/format.js";

/** Every answer and every reading of one that a run folder has seen, as JSON Lines. Each line has its checksum. */
export class TextLog {
  private readonly file: AppendOnlyFile;
  private readonly values = new Map<string, unknown>();

  constructor(path: string) {
    this.file = new AppendOnlyFile(path);
    if (this.file.size === 0) this.write(stamp("texts"));
    const bytes = this.file.read(0, this.file.size);
    const whole = bytes.lastIndexOf("\n") + 1;
    const [heading, ...lines] = bytes.toString("utf8", 0, whole).split("\n").slice(0, -1);
    parseStamped(path, "texts", heading);
    for (const [index, line] of lines.entries()) {
      try {
        const { key, value, checksum } = JSON.parse(line);
        if (checksum !== keyFor(key, value)) throw new Error();
        if (!this.values.has(key)) this.values.set(key, value);
      } catch {
        this.close();
        throw new FaithSteerError(`${path}, line ${index + 2}: damaged. Delete that line, and it is computed again.`);
      }
    }
    this.file.keep(whole);
  }

  get<T>(key: string): T | undefined {
    return this.values.get(key) as T | undefined;
  }

  /** The first value for a key stands. */
  add(key: string, value: unknown): void {
    if (this.values.has(key)) return;
    this.write({ key, value, checksum: keyFor(key, value) });
    this.values.set(key, value);
  }

  close(): void {
    this.file.close();
  }

  private write(value: object): void {
    this.file.append(Buffer.from(`${JSON.stringify(value)}\n`));
  }
}

export function keyFor(...parts: unknown[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, 22);
}
