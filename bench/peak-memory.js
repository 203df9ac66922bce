import { readFileSync } from "node:fs";

/** A process's peak resident bytes, on Linux. `maxRSS` would not do: a child inherits its parent's. */
export function peakMemory(pid) {
  return 1024 * Number(/^VmHWM:\s*(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
}
