import { statSync } from "node:fs";
import { type FileHandle, open, rm, truncate } from "node:fs/promises";
import { StartupError } from "../../startup-error.js";
import { createOnce } from "../create-once.js";
import { sha256OfFile } from "../digest.js";
import type { OnProgress } from "../progress.js";
import type { RemoteFile } from "./api.js";
import { HubUnavailable, hubGet, withRetries } from "./request.js";
import type { HubSettings } from "./settings.js";

/** How many tries in a row may fail without receiving a byte. */
const TRIES = 6;
const PARTIAL_CONTENT = 206;

export interface Download {
  hub: HubSettings;
  /** The file's path under the Hub's endpoint. */
  urlPath: string;
  file: RemoteFile;
  onProgress: OnProgress;
}

/** Downloads to `path`, going on from whatever an earlier run left. */
export async function downloadFile(download: Download, path: string): Promise<void> {
  // Python's downloads end in `.incomplete` and use another lock, so ours must have another name.
  const draft = `${path}.partial`;
  await createOnce(path, draft, async () => {
    const resumed = sizeOf(draft) > 0;
    let fault = await fetchAndCheck(download, draft);
    // What was on the disk may have been at fault, after a power cut for example.
    if (fault && resumed) fault = await fetchAndCheck(download, draft);
    if (fault) {
      throw new StartupError(
        `${download.file.name} arrived damaged from ${download.hub.endpoint}: ${fault}. It was deleted: try again.`,
      );
    }
  });
}

/** Says what is wrong with the finished file, if anything, and then deletes it. */
async function fetchAndCheck(download: Download, draft: string): Promise<string | undefined> {
  await withRetries(
    download.hub,
    TRIES,
    () => fetchRest(download, draft),
    () => sizeOf(draft),
  );
  const fault = await findFault(download, draft);
  if (fault) await rm(draft);
  return fault;
}

async function fetchRest(download: Download, draft: string): Promise<void> {
  const output = await open(draft, "a");
  try {
    while (sizeOf(draft) < download.file.size) await fetchRange(download, draft, output);
    await output.sync();
  } finally {
    await output.close();
  }
}

async function fetchRange(
  { hub, urlPath, file, onProgress }: Download,
  draft: string,
  output: FileHandle,
): Promise<void> {
  let done = sizeOf(draft);
  let end = Math.min(done + hub.rangeBytes, file.size);
  const range = `bytes=${done}-${file.size > hub.rangeBytes ? end - 1 : ""}`;
  const headers = { "accept-encoding": "identity", ...(range !== "bytes=0-" && { range }) };
  await hubGet(hub, urlPath, headers, async ({ status, body }) => {
    if (status !== PARTIAL_CONTENT) {
      await truncate(draft);
      [done, end] = [0, file.size];
    }
    for await (const chunk of body) {
      await output.appendFile(chunk);
      done += chunk.length;
      if (done > file.size) return;
      onProgress({ activity: `Downloading ${file.name}`, done, total: file.size });
    }
  });
  if (done < end) throw new HubUnavailable(`${file.name} ended after ${done} of ${file.size} bytes.`);
}

async function findFault({ file, onProgress }: Download, draft: string): Promise<string | undefined> {
  const { name, size, sha256 } = file;
  if (sizeOf(draft) !== size) return `it has more than its ${size} bytes`;
  if (!sha256) return undefined;
  const found = await sha256OfFile(draft, (done) => onProgress({ activity: `Verifying ${name}`, done, total: size }));
  return found === sha256 ? undefined : `its SHA-256 is ${found}, not ${sha256}`;
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}
