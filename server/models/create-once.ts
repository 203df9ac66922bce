import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname } from "node:path";
import { lock } from "proper-lockfile";

/** How long after its holder was killed a lock is taken over. */
const STALE_MS = 20_000;
const POLL_MS = 250;

/**
 * Makes `path` unless it exists. `write` fills `draft`, which then takes its place in one step, so `path` is whole or
 * absent. Of processes that start together, one writes and the others wait.
 */
export async function createOnce(path: string, draft: string, write: () => Promise<void>): Promise<void> {
  if (existsSync(path)) return;
  await mkdir(dirname(path), { recursive: true });
  const release = await waitForLock(path);
  try {
    if (existsSync(path)) return;
    await write();
    await rename(draft, path);
  } finally {
    await release();
  }
}

async function waitForLock(path: string): Promise<() => Promise<void>> {
  // The library's own retries would also repeat, for ever, a failure such as a read-only folder.
  for (;;) {
    try {
      return await lock(path, { realpath: false, stale: STALE_MS });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ELOCKED") throw error;
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }
}
