import { execFileSync } from "node:child_process";

export function hasNewGcc() {
  try {
    return Number.parseInt(execFileSync("g++", ["-dumpversion"], { encoding: "utf8" }), 10) >= 12;
  } catch {
    return false;
  }
}
