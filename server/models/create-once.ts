import { existsSync } from "node:fs";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { waitForLock } from "fs-native-extensions";

/**
 * Makes `path` unless it exists. `write` fills `draft`, which then takes its place in one step, so `path` is whole or
 * absent. Of processes that start together, one writes and the others wait.
 */
export async function createOnce(path: string, draft: string, write: () => Promise<void>): Promise<void> {
  if (existsSync(path)) return;
  await mkdir(dirname(path), { recursive: true });
  const lock = await open(`${path}.lock`, "a");
  try {
    await waitForLock(lock.fd);
    if (!existsSync(path)) {
      await write();
      await rename(draft, path);
    }
  } finally {
    await lock.close();
  }
  // Only now is it safe to remove: whoever takes another lock under this name finds `path`.
  await rm(`${path}.lock`, { force: true });
}
