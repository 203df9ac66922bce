import { cpSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { PLATFORM } from "../../server/native/builds.js";
import { compiledLibrary, hasCompiledCpu } from "../../server/native/compiled-cpu.js";
import { setUpCpu } from "../../server/startup/set-up.js";
import { hasNewGcc } from "./compiler.js";

const OWN_CACHE = fileURLToPath(new URL("../../node_modules/.cache/faithsteer", import.meta.url));

export const CAN_RUN_KERNELS =
  PLATFORM === "linux-x64" && hasNewGcc() && /\bavx2\b/.test(readFileSync("/proc/cpuinfo", "utf8"));

/** Puts the compiled CPU code in a test's cache. It is the user's own if `setup` has run, or else it is compiled once. */
export async function installCompiledCpu(cache: string) {
  if (!hasCompiledCpu()) vi.stubEnv("FAITHSTEER_CACHE", OWN_CACHE);
  try {
    if (!hasCompiledCpu()) await setUpCpu("g++", () => {});
    const folder = dirname(compiledLibrary());
    cpSync(folder, join(cache, "cpu", basename(folder)), { recursive: true });
  } finally {
    vi.unstubAllEnvs();
  }
}
