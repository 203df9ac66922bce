import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";

const readText = (path: string): string => (existsSync(path) ? readFileSync(path, "utf8").trim() : "");

/** One thread for each physical core within the container's quota. ggml's threads busy-wait, so more are far slower. */
export function defaultThreads(): number {
  return Math.max(1, Math.floor(Math.min(availableParallelism(), physicalCores(), quotaCores())));
}

function physicalCores(): number {
  if (process.platform === "darwin") return Number(execFileSync("sysctl", ["-n", "hw.physicalcpu"]));
  if (process.platform === "win32") return availableParallelism() / (process.arch === "x64" ? 2 : 1);
  const root = "/sys/devices/system/cpu";
  const entries = existsSync(root) ? readdirSync(root) : [];
  const cores = new Set(entries.map((cpu) => readText(`${root}/${cpu}/topology/thread_siblings_list`)).filter(Boolean));
  return cores.size || Infinity;
}

function quotaCores(): number {
  const version1 = ["quota", "period"].map((name) => readText(`/sys/fs/cgroup/cpu/cpu.cfs_${name}_us`)).join(" ");
  const [quota, period] = (readText("/sys/fs/cgroup/cpu.max") || version1).split(" ").map(Number);
  return quota > 0 ? quota / period : Infinity;
}
