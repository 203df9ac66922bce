import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { runCli, spawnCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyModel } from "../support/tiny-server.js";

const scratch = scratchFolder();
const { model, env } = tinyModel();
const MODEL = ["--model", model, "--threads", "1"];

function running() {
  const lines = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" }).trim().split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }));
}
const descendants = (root: number) =>
  running().flatMap(({ pid, parent }) => (parent === root ? [pid, ...descendants(pid)] : []));
const expectGone = (pids: number[]) =>
  vi.waitFor(() => expect(running().filter(({ pid }) => pids.includes(pid))).toEqual([]), {
    timeout: 60_000,
    interval: 200,
  });

/** Starts the CLI, and waits until it has said something on stderr. */
async function startUntil(args: string[], pattern: RegExp) {
  const child = spawnCli(args, { env, cwd: scratch.path(), detached: true });
  onTestFinished(() => void child.kill("SIGKILL"));
  const started = { child, stderr: "", closed: once(child, "close") };
  child.stderr.on("data", (chunk) => {
    started.stderr += chunk;
  });
  await vi.waitFor(() => expect(started.stderr).toMatch(pattern), { timeout: 120_000 });
  return started;
}

test("Ctrl-C ends the embedded server and its engine, and the run goes on from its folder", async () => {
  const args = ["run", ...MODEL, "--out", "stopped", "--limit", "12", "--json"];
  const started = await startUntil(args, /iti: layer/);
  const children = descendants(started.child.pid);
  expect(children).toHaveLength(2);
  process.kill(-started.child.pid, "SIGINT");
  expect((await started.closed)[0]).toBe(130);
  expect(started.stderr).toContain("add --out stopped");
  await expectGone(children);

  const resumed = await runCli(args, { env, cwd: scratch.path() });
  expect(JSON.parse(resumed.stdout).results).toHaveLength(4);
});

test("so does kill -9", async () => {
  const { child } = await startUntil(["run", ...MODEL], /Model:/);
  const children = descendants(child.pid);
  expect(children).toHaveLength(2);
  child.kill("SIGKILL");
  await expectGone(children);
});

test("serve answers a run from another process, keeps its port to itself, and ends when its engine does", async () => {
  const started = await startUntil(["serve", ...MODEL, "--port", "0"], /at 127.0.0.1:\d+/);
  const [address, port] = /127.0.0.1:(\d+)/.exec(started.stderr);
  const run = () =>
    runCli(["run", "--server", address, "--limit", "4", "--methods", "caa"], {
      cwd: scratch.path(),
      env: { http_proxy: "http://127.0.0.1:1" },
    });
  expect((await run()).stdout).toContain("uncertainty on tiny (f16)");
  expect((await runCli(["serve", ...MODEL, "--port", port], { env })).stderr).toContain(`Cannot listen on ${address}`);

  process.kill(descendants(started.child.pid)[0], "SIGKILL");
  expect((await started.closed)[0]).toBe(1);
  expect(started.stderr).toContain("The engine's process ended");
  expect((await run()).stderr).toContain(`The server at ${address} cannot be reached`);
});
