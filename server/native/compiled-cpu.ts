import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { cacheFolder } from "../cache-folder.js";
import { BUILD_VERSION, PLATFORM } from "./builds.js";

export const COMPILED_PLATFORM = "linux-x64";
export const KERNELS = createRequire(import.meta.url).resolve("#kernels");

export const COMPILER_FLAGS = [
  // Tuning for the processor too would clear the product's accumulators with a call to memset.
  ...["-O3", "-march=native", "-mtune=generic", "-fPIC", "-I.", "-I..", "-I../../include"],
  ...["NDEBUG", "_GNU_SOURCE", "GGML_BACKEND_DL", "GGML_USE_LLAMAFILE", "GGML_USE_CPU_REPACK"].map(
    (name) => `-D${name}`,
  ),
];

/**
 * Where `faithsteer compile` writes. The folder is named after the processor, the kernels' source and the flags, so a
 * build is never loaded by another release's kernels, or on another machine that shares the cache.
 */
export function compiledLibrary(): string {
  const [instructionSets] = readFileSync("/proc/cpuinfo", "utf8").match(/^flags\s*:.*/m) ?? [""];
  const sources = readdirSync(dirname(KERNELS)).map((name) => readFileSync(join(dirname(KERNELS), name), "utf8"));
  const digest = hash("sha256", [instructionSets, ...COMPILER_FLAGS, ...sources].join()).slice(0, 16);
  return join(cacheFolder(), "cpu", `${BUILD_VERSION}-${digest}`, "libggml-cpu.so");
}

export function hasCompiledCpu(): boolean {
  return PLATFORM === COMPILED_PLATFORM && existsSync(compiledLibrary());
}

/** Advice to compile, if a server on this machine with this description of its device would gain by it. */
export function compileTip(device: string): string | undefined {
  if (PLATFORM !== COMPILED_PLATFORM || hasCompiledCpu() || !device.startsWith("CPU")) return undefined;
  return 'Tip: run "faithsteer setup" once. Runs on this CPU then take about half the time.';
}
