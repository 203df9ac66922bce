import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import writeFileAtomic from "write-file-atomic";

/** Replaces a file in one step, so that an interruption leaves the old one. */
export async function writeWhole(path: string, content: string | Buffer): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFileAtomic(path, content);
}

/** Indented, but with each list of plain values on one line. */
export function toJson(value: object): string {
  return `${JSON.stringify(value, null, 2).replace(/\[\n[^[\]{}"]*\]/g, (list) => list.replace(/\s/g, ""))}\n`;
}
