import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readFile, realpath, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { cacheFolder } from "../cache-folder.js";
import { createOnce } from "./create-once.js";
import type { OnProgress } from "./progress.js";

/** The Hub cache names a large file by its SHA-256. */
const HUB_BLOB = /[\\/]models--[^\\/]+[\\/]blobs[\\/]([0-9a-f]{64})$/;

export function digestOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex");
}

export async function sha256OfFile(path: string, onBytes: (done: number) => void): Promise<string> {
  const hash = createHash("sha256");
  const stream = createReadStream(path, { highWaterMark: 1 << 22 });
  for await (const chunk of stream) {
    hash.update(chunk);
    onBytes(stream.bytesRead);
  }
  return hash.digest("hex");
}

/** The SHA-256 of each file, remembered for as long as its path, size and times stay the same. */
export async function fileDigests(paths: string[], onProgress: OnProgress): Promise<string[]> {
  const digests: string[] = [];
  for (const path of paths) digests.push(await fileDigest(path, onProgress));
  return digests;
}

async function fileDigest(path: string, onProgress: OnProgress): Promise<string> {
  const target = await realpath(path);
  const blobName = HUB_BLOB.exec(target)?.[1];
  if (blobName) return blobName;
  // Archives and images can give other weights the same time of modification, but not the same time of change.
  const { size, mtimeMs, ctimeMs } = await stat(target);
  const memo = join(cacheFolder(), "digests", digestOf([target, size, mtimeMs, ctimeMs]));
  const draft = `${memo}.partial`;
  await createOnce(memo, draft, async () => {
    const activity = `Hashing ${basename(path)}`;
    await writeFile(draft, await sha256OfFile(target, (done) => onProgress({ activity, done, total: size })));
  });
  return readFile(memo, "utf8");
}
