import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where converted models, file digests and compiled code are kept. Anything in it may be deleted between runs. */
export function cacheFolder(): string {
  return resolve(process.env.FAITHSTEER_CACHE || join(homedir(), ".cache", "faithsteer"));
}
