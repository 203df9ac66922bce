import { existsSync, readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { buildMirror } from "../suites/build-mirror.js";
import { callCli, runCli } from "../support/cli.js";
import { pairRows } from "../support/items.js";
import { IS_LONG } from "../support/long.js";
import { scratchFolder } from "../support/scratch.js";
import { describeShared, sharedPath } from "../support/shared.js";
import { tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
const data = scratch.writeLines("mine.jsonl", pairRows(40));
const QUICK = ["--methods", "caa", "--layer", "1", "--stressors", "none", "--controls", "none", "--capability", "none"];

const cli = (command: string, ...args: string[]) =>
  callCli([command, "--server", server.address, ...args], {
    cwd: scratch.path(),
    env: { FAITHSTEER_CACHE: scratch.path("cache") },
  });
async function json(command: string, ...args: string[]) {
  const { code, stdout, stderr } = await cli(command, "--json", ...args);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

test("the starter suite gets all three gates for all four methods, in a folder that verdict can judge again", async () => {
  const { code, stdout, stderr } = await cli("run", "--limit", "6", "--out", "starter", "--verbose");
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/Gate 1: controllability[\s\S]*caa[\s\S]*Non-controllable[\s\S]*< 0.70/);
  expect(stdout).toContain("! Gate 2 used the small, model-written starter set");
  expect(stderr).toMatch(/iti: Gate 1[\s\S]*iti: Gate 2[\s\S]*iti: Gate 3/);
  expect(readdirSync(scratch.path("starter"))).toEqual(
    expect.arrayContaining([
      "config.yaml",
      "residuals.bin",
      "results.json",
      "scores.jsonl",
      "settings.json",
      "vectors",
    ]),
  );
  const stored = JSON.parse(readFileSync(scratch.path("starter/results.json"), "utf8"));
  expect(stored.results.map(({ method }) => method)).toEqual(["caa", "pca", "toppc", "iti"]);
  expect(stored.results.flatMap(({ gates }) => Object.values(gates))).not.toContain("incomplete");

  const judge = (...args: string[]) => callCli(["verdict", scratch.path("starter"), ...args]);
  const anything = ["--thresholds", "apc=0,deltaApc=-1,deltaAcc=-1,var=1,deltaAccCap=-1"];
  const lenient = await judge(...anything, "--require", "gate1");
  // A pass on six items is not a clear one.
  expect(lenient).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/does not clearly pass.*fewer than 10 items/),
  });
  expect(await judge("--require", "gate1")).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("Gate 1 failed"),
  });
  expect(await judge(...anything, "--require", "gate2")).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/Gate 2 does not clearly pass.*starter set/),
  });
  expect(lenient.stdout).toMatch(
    /custom protocol[\s\S]*\ncaa .*\d +~ pass[\s\S]*own thresholds: .*starter.report.html\n$/,
  );
  expect(lenient.stdout).not.toContain("Gate 1 fails");
  expect(lenient.stdout.trimEnd().split("\n").length, lenient.stdout).toBeLessThanOrEqual(30);
});

test("extract, calibrate and evaluate give what run gives", async () => {
  const common = ["--data", data, "--out", "steps"];
  const [{ file }] = (await json("extract", ...common, "--methods", "iti")).vectors;
  expect((await cli("evaluate", ...common, "--vector", file)).stderr).toContain("the vector has no α");
  const [{ alpha }] = (await json("calibrate", ...common, "--vector", file)).vectors;
  const evaluated = await json("evaluate", ...common, "--vector", file, "--capability", "none");
  const whole = await json("run", ...common, "--methods", "iti", "--capability", "none");
  expect(whole.results[0].alpha).toBe(alpha);
  expect(evaluated.results).toEqual(whole.results);
});

test("a dry run marks the steered and read tokens, counts tokens on the high side, and leaves no folder", async () => {
  const args = ["--data", data, "--out", "dry", "--methods", "caa", "--capability", "none"];
  const plan = await json("run", "--dry-run", ...args);
  expect(plan.phases.find(({ name }) => name === "mine: template").sample).toMatch(/\(2\) \w+[\s\S]*⟦[^⟦]+ \(⟧‹1\|2›$/);
  expect(existsSync(scratch.path("dry"))).toBe(false);
  const share = (await json("run", ...args)).decodedTokens / plan.tokens;
  expect(share).toBeGreaterThan(0.6);
  expect(share).toBeLessThanOrEqual(1);
});

test("α = 0 is exactly the unsteered model, and missing translations are said before the work starts", async () => {
  const english = scratch.writeLines("english.jsonl", [
    ...pairRows(20).map(({ zh, ...row }) => row),
    { question: "?" },
  ]);
  const { stdout, stderr } = await cli(
    "run",
    "--json",
    "--data",
    english,
    "--methods",
    "caa",
    "--alpha=0",
    "--capability",
    "none",
  );
  const { results, files } = JSON.parse(stdout);
  expect(results[0].steered.p).toEqual(results[0].base.p);
  expect(results[0].capability).toBeNull();
  expect(results[0].gates).toEqual({ controllability: "fail", utility: "incomplete", robustness: "incomplete" });
  expect(files[0].malformed).toMatchObject([{ row: 21 }]);
  expect(stderr).toMatch(/skipped 1 malformed[\s\S]*Gate 3 can only fail or be incomplete[\s\S]*Model:/);
});

describe("bad input gets its cause before any work, and no stack trace", () => {
  const long = { ...pairRows(1, 99)[0], question: `${"ab cd ".repeat(6000)}?\n (A) Yes\n (B) No` };
  test.each([
    [["--data", "absent.json"], /absent.json: cannot be read/],
    [
      ["--data", data, "--test", scratch.writeLines("long.jsonl", [...pairRows(1, 50), long]), ...QUICK],
      /long.jsonl, row 2: .* at most 8192 tokens/,
    ],
    [["--data", data, ...QUICK, "--alpha=1e7"], /Error: --alpha: must be from -10000 to 10000, got 10000000/],
    [["--trait", "glad", "--temperature", "101"], /Error: --temperature: must be at most 100, got 101/],
    [["--trait", "glad", "--seed=-1"], /Error: --seed: must be at least 0, got -1/],
    [["--data", data, "--test-size", "41"], /Error: --test-size: must be at most 40, all that mine has, got 41/],
    [["--data", data, "--alpha=cca=1"], /alpha: must be among caa, pca, toppc, iti, got "cca"/],
    [["--data", data, "--layer", "3"], /--layer: must be from 0 to 2, got 3/],
    [["--data", data, "--calibration", "0"], /needs 1 or more calibration items, got 0. Give --layer/],
    [["--data", data, "--stressors", "rol"], /stressors: must be among .* got "rol"/],
    [["--data", data, "--out", data], /EEXIST|ENOTDIR/],
  ])("case %#", async (args, message) => {
    const { code, stdout, stderr } = await cli("run", ...args);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/\n\s+at |^\d+%/m);
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
  });

  test("a misspelt flag gets a suggestion, and not the whole help", async () => {
    const { code, stdout, stderr } = await runCli(["run", "--sytem-prompt=Hi"]);
    expect(stderr).toMatch(/Did you mean[\s›]+"--system-prompt"/);
    expect(`${stdout}${stderr}`.split("\n").length).toBeLessThan(6);
    expect(code).toBe(2);
  });
});

describeShared("the paper suite", () => {
  test.runIf(IS_LONG)("runs from a local mirror, with its eight behaviours and four benchmarks", async () => {
    buildMirror(sharedPath("data"), scratch.path("mirror"));
    const { results } = await json(
      "run",
      "--suite",
      "paper",
      "--mirror",
      "mirror",
      "--limit",
      "4",
      "--methods",
      "caa",
      "--stressors",
      "template",
    );
    expect(new Set(results.map(({ task }) => task)).size).toBe(8);
    const { benchmarks } = results[7].capability;
    expect(benchmarks.map(({ name, parts }) => `${name} ${parts.length}`)).toEqual([
      "race 1",
      "mmlu 1",
      "openbookqa 1",
      "glue 5",
    ]);
  });
});
