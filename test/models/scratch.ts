import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";

export type Files = Record<string, string | Uint8Array>;

/** A folder with these files, for the length of one test. */
export function folderWith(files: Files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "faithsteer-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function setEnv(variables: Record<string, string | undefined>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Keeps one test's conversions out of the user's cache. */
export function useEmptyCache() {
  const folder = folderWith();
  setEnv({ FAITHSTEER_CACHE: folder });
  return folder;
}
