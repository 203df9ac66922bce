import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { loadRun } from "../../client/index.js";
import { callCli } from "../support/cli.js";
import { descendants, expectGone, startUntil } from "../support/processes.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyModel } from "../support/tiny-server.js";

const scratch = scratchFolder();
const { model, env } = tinyModel();
const MODEL = ["--model", model, "--threads", "1"];

const start = (args: string[], pattern: RegExp) => startUntil(args, pattern, { env, cwd: scratch.path() });

test("Ctrl-C ends the embedded server and its engine, and the run goes on from its folder", async () => {
  const args = ["run", ...MODEL, "--out", "stopped", "--limit", "12", "--json", "--verbose"];
  const started = await start(args, /iti: layer/);
  const children = descendants(started.child.pid);
  expect(children).toHaveLength(2);
  process.kill(-started.child.pid, "SIGINT");
  expect((await started.closed)[0]).toBe(130);
  expect(started.stderr).toContain("The scores so far are in stopped");
  await expectGone(children);

  const resumed = await callCli(args, { env, cwd: scratch.path() });
  expect(JSON.parse(resumed.stdout).results).toHaveLength(4);
});

test("so does kill -9", async () => {
  const { child } = await start(["run", ...MODEL], /Model:/);
  const children = descendants(child.pid);
  expect(children).toHaveLength(2);
  child.kill("SIGKILL");
  await expectGone(children);
});

test("the bare first run has a preview of text, which is planned and shown, and is none of its results", async () => {
  const call = async (...more) => (await callCli(["run", ...MODEL, ...more], { env, cwd: scratch.path() })).stdout;
  const phasesOf = async (...more) =>
    JSON.parse(await call("--dry-run", "--json", ...more)).phases.map(({ name }) => name);
  expect(await phasesOf()).toContain("excited and enthusiastic: preview");
  expect(await phasesOf("--limit", "4")).not.toContain("excited and enthusiastic: preview");
  expect(await call("--out", "first")).toContain("│ Unsteered");
  const { results, preview } = await loadRun(scratch.path("first"));
  expect(results.map(({ task }) => task)).toEqual(Array(4).fill("uncertainty"));
  expect([preview.base.length, preview.steered.length]).toEqual([4, 4]);
  expect(preview.steered).not.toEqual(preview.base);
  expect(readFileSync(scratch.path("first/report.html"), "utf8")).toContain(preview.base[0].question);
});
