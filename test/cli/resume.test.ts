import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Study } from "../../client/index.js";
import { callCli, runCli, spawnCli } from "../support/cli.js";
import { datasetOf, itemOf, pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";

const KILLS = Number(process.env.FAITHSTEER_KILLS ?? 8);

const scratch = scratchFolder();
const server = tinyServer({ stepRows: 64 });
const data = scratch.writeLines("mine.jsonl", pairRows(100));
const args = (...more: string[]) => ["run", "--server", server.address, "--json", "--capability", "none", ...more];
const options = { cwd: scratch.path() };
async function finish(...more: string[]) {
  const { code, stdout, stderr } = await callCli(args(...more), options);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}
const scoreKeys = (folder: string) =>
  readFileSync(scratch.path(folder, "scores.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .flatMap(({ prompt, values = {} }) => Object.keys(values).map((name) => `${prompt} ${name}`))
    .filter((key) => key.endsWith(" labels"));
const stored = (folder: string) =>
  ["scores.jsonl", "residuals.bin"]
    .map((file) => scratch.path(folder, file))
    .reduce((bytes, path) => bytes + (existsSync(path) ? statSync(path).size : 0), 0);
const everyP = ({ results }) =>
  results.flatMap(({ base, steered, stress }) => [base, steered, ...Object.values(stress)].flatMap(({ p }) => p));

test(`a run that is killed ${KILLS} times ends with an unbroken run's scores, and computes no stored one again`, async () => {
  const study = ["--data", data, "--methods", "caa", "--layer", "1", "--alpha=0.3"];
  const unbroken = await finish(...study, "--out", "unbroken");
  const moments = fc.sample(fc.integer({ min: 1, max: Math.floor(0.9 * stored("unbroken")) }), {
    seed: 3,
    numRuns: KILLS,
  });
  for (const bytes of moments.sort((a, b) => a - b)) {
    const goal = Math.max(bytes, stored("killed") + 1);
    const child = spawnCli(args(...study, "--out", "killed"), options);
    const watch = setInterval(() => stored("killed") >= goal && child.kill("SIGKILL"), 1);
    const [, signal] = await once(child, "close");
    clearInterval(watch);
    expect(signal).toBe("SIGKILL");
  }
  const resumed = await finish(...study, "--out", "killed");
  expect(everyP(resumed)).toEqual(everyP(unbroken).map((p) => expect.closeTo(p, 2)));
  expect(scoreKeys("killed")).toHaveLength(scoreKeys("unbroken").length);
  expect(resumed.decodedTokens).toBeLessThan(unbroken.decodedTokens / 2);
});

test("with no --out, the same command finds its folder, and another command leaves it alone", async () => {
  const quick = ["--data", data, "--limit", "4", "--methods", "caa", "--layer", "1", "--stressors", "none"];
  expect((await finish(...quick, "--alpha=0.1")).decodedTokens).toBeGreaterThan(0);
  expect((await finish(...quick, "--alpha=0.1")).decodedTokens).toBe(0);
  await finish(...quick, "--alpha=0.2");
  expect(readdirSync(scratch.path("runs"))).toHaveLength(2);
});

test("an added method or stressor computes only what is new, and a changed item is scored again", async () => {
  const rows = pairRows(4, 500);
  const quick = ["--data", data, "--limit", "4", "--layer", "1", "--alpha=0.2", "--controls", "none", "--out", "grown"];
  const grow = async (test, ...more: string[]) => {
    await finish(...quick, "--test", scratch.writeLines("test.jsonl", test), ...more);
    return scoreKeys("grown").length;
  };
  expect(await grow(rows, "--methods", "caa", "--stressors", "none")).toBe(4 * 2);
  expect(await grow(rows, "--methods", "caa,iti", "--stressors", "role")).toBe(4 * 3 * 2);
  rows[0].question = `So, ${rows[0].question}`;
  expect(await grow(rows, "--methods", "caa,iti", "--stressors", "role")).toBe(5 * 3 * 2);
});

test("two runs cannot write one folder", async () => {
  const tasks = [{ name: "mine", test: datasetOf([itemOf(1, 0)]) }];
  const holder = await Study.open({ servers: [server.address], tasks, out: scratch.path("held") });
  const second = await runCli(args("--out", holder.out), options);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("another run is writing there") });
  expect(readdirSync(holder.out)).toEqual([".lock"]);
  holder.close();
});
