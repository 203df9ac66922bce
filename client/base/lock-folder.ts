import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { tryLock } from "fs-native-extensions";
import { FaithSteerError } from "./errors.js";

/** Makes a folder and keeps other runs out of it. The system frees the lock however this process ends. */
export function lockFolder(folder: string): { close(): void } {
  mkdirSync(folder, { recursive: true });
  const descriptor = openSync(join(folder, ".lock"), "a");
  if (tryLock(descriptor)) return { close: () => closeSync(descriptor) };
  closeSync(descriptor);
  throw new FaithSteerError(`${folder}: another run is writing there. Wait for it, or give another --out.`);
}
