import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, vi } from "vitest";
import { spawnCli } from "./cli.js";

function running() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}

export const descendants = (root: number) =>
  running().flatMap(({ pid, parent }) => (parent === root ? [pid, ...descendants(pid)] : []));

export const eventually = (check) => vi.waitFor(check, { timeout: 120_000, interval: 20 });

export const expectGone = (pids: number[]) =>
  eventually(() => expect(running().filter(({ pid }) => pids.includes(pid))).toEqual([]));

/** Starts the CLI for the current test, and waits until it has said something on stderr. */
export async function startUntil(args: string[], pattern: RegExp, options = {}) {
  const child = spawnCli(args, { ...options, detached: true });
  onTestFinished(() => void child.kill("SIGKILL"));
  const started = { child, stdout: "", stderr: "", closed: once(child, "close") };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].on("data", (chunk) => {
      started[stream] += chunk;
    });
  }
  await eventually(() => expect(started.stderr).toMatch(pattern));
  return started;
}
