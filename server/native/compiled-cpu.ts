import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { cacheFolder } from "../cache-folder.js";
import { BUILD_VERSION, PLATFORM } from "./builds.js";

export const COMPILED_PLATFORM = "linux-x64";
export const KERNELS = createRequire(import.meta.url).resolve("#kernels");

/** GFLOPS on one thread: ggml's product as installed, the same compiled here, and that of `kernels/`. */
export type ProductRates = Record<"f16" | "bf16", Record<"prebuilt" | "compiled" | "tiled", number>>;

/** Where `faithsteer compile` writes. Machines that share a cache each have their own, and so has each set of kernels. */
export function compiledCpuPaths(): { library: string; rates: string } {
  const [instructionSets] = readFileSync("/proc/cpuinfo", "utf8").match(/^flags\s*:.*/m) ?? [""];
  const sources = readdirSync(dirname(KERNELS)).map((name) => readFileSync(join(dirname(KERNELS), name), "utf8"));
  const digest = hash("sha256", [instructionSets, ...sources].join()).slice(0, 16);
  const folder = join(cacheFolder(), "cpu", `${BUILD_VERSION}-${digest}`);
  return { library: join(folder, "libggml-cpu.so"), rates: join(folder, "rates-1.json") };
}

export function hasCompiledCpu(): boolean {
  return PLATFORM === COMPILED_PLATFORM && Object.values(compiledCpuPaths()).every(existsSync);
}

/** Says so if compiling would speed up a server of this machine, which describes its device like this. */
export function compileTip(device: string): string | undefined {
  if (PLATFORM !== COMPILED_PLATFORM || hasCompiledCpu() || !device.startsWith("CPU")) return undefined;
  return 'Tip: run "faithsteer setup" once, and this CPU takes about half the time.';
}
