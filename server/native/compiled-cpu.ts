// The prebuilt x64 back ends come from GCC 11, whose matrix product stores every accumulator at every step of its inner
// loop. From GCC 12 on, the same source is over twice as fast.
import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder } from "../cache-folder.js";
import { BUILD_VERSION, PLATFORM } from "./builds.js";

export const COMPILED_PLATFORM = "linux-x64";

/** Where `faithsteer compile` puts ggml's CPU back end. Machines that share a cache each use their own. */
export function compiledCpuPath(): string {
  const [instructionSets] = readFileSync("/proc/cpuinfo", "utf8").match(/^flags\s*:.*/m) ?? [""];
  const name = `${BUILD_VERSION}-${hash("sha256", instructionSets).slice(0, 16)}`;
  return join(cacheFolder(), "cpu", name, "libggml-cpu.so");
}

export function hasCompiledCpu(): boolean {
  return PLATFORM === COMPILED_PLATFORM && existsSync(compiledCpuPath());
}

/** Says so if compiling would speed up a server of this machine, which describes its device like this. */
export function compileTip(device: string): string | undefined {
  if (PLATFORM !== COMPILED_PLATFORM || hasCompiledCpu() || !device.startsWith("CPU")) return undefined;
  return 'Tip: run "faithsteer setup" once, and this CPU takes a third to a half less time.';
}
