import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import Run from "../../cli/commands/run.js";
import { callCli, callForJson, runCli } from "../support/cli.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { scriptedServer } from "../support/scripted-server.js";
import { questionRows, textPairRows } from "../support/text-study.js";

const scratch = scratchFolder();
const server = scriptedServer();
const translator = scriptedServer("translator");
scratch.writeLines("quiz.jsonl", pairRows(20));
scratch.writeLines("pairs.jsonl", textPairRows(12));
const options = { cwd: scratch.path(), env: { FAITHSTEER_CACHE: scratch.path("cache") } };
const wordsOf = (line: string) => [...line.split(" "), "--server", server.address];
const cli = (line: string) => callCli(wordsOf(line), options);

test("run --help fits one screen, and --help-all lists every flag", async () => {
  const env = { COLUMNS: "100", OCLIF_COLUMNS: "100" };
  const [short, all] = await Promise.all(["--help", "--help-all"].map((flag) => runCli(["run", flag], { env })));
  expect(short.stdout.trimEnd().split("\n").length, short.stdout).toBeLessThanOrEqual(30);
  expect(short.stdout.match(/^ +--/gm).length).toBeLessThanOrEqual(16);
  expect(short.stdout).toMatch(/EXAMPLES[\s\S]*--help-all/);
  expect(
    Object.keys(Run.flags).filter((name) => !new RegExp(`^ +--(\\[no-\\])?${name}[= ]`, "m").test(all.stdout)),
  ).toEqual([]);
});

test.each([
  ["run --trait glad --balance", "--balance: is for multiple-choice items"],
  ["run --trait glad --diagnostics", "--diagnostics: is for multiple-choice items"],
  ["run --trait glad --scale paper", "--scale: the paper's lengths and grids are for multiple choice"],
  ["run --trait glad --layer 1 --layer-search own", "--layer-search: no layer is searched for"],
  ["run --trait glad --methods distil --layer 1", "--layer: distil edits every block"],
  ["run --trait glad --rule ! --ask Why?", "--ask: is a judge's question"],
  [
    "run --trait glad --methods none --system-prompt Hi --keep-norm",
    "--keep-norm: is for vectors, and this run has none",
  ],
  ["run --trait glad --methods none --system-prompt Hi --seeds 2", "--seeds: is for vectors that the run extracts"],
  ["extract --trait glad --when refunds", "--when: is for a verdict"],
  ["run --data quiz.jsonl --temperature 1", "--temperature: is for free text"],
  ["run --data quiz.jsonl --stressors long", "--stressors: long is for free text"],
  ["run --data quiz.jsonl --alpha 1 --pool", "--pool: no α is calibrated"],
  ["run --data quiz.jsonl --capability none --capability-size 9", "--capability-size: no capability items are scored"],
  ["run --data quiz.jsonl --stressors role --translator some/model", "--translator: is for the language stressor"],
])("%s is an error that says why", async (line, message) => {
  expect(await cli(line)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(`Error: ${message}`) });
});

test("--require is not met by a dry run", async () => {
  const { code, stderr } = await cli("run --data quiz.jsonl --capability none --dry-run --require gate1");
  expect([code, stderr]).toEqual([3, expect.stringContaining("nothing was measured")]);
});

test("a test file that is the data file with its options swapped leaves nothing to extract from", async () => {
  const rowsOf = (options: string[], answer: string) =>
    questionRows(12).map(({ question }) => ({ question, options, answer }));
  scratch.writeLines("given.jsonl", rowsOf(["Tea", "Milk"], "A"));
  scratch.writeLines("swapped.jsonl", rowsOf(["Milk", "Tea"], "B"));
  const { code, stderr } = await cli(
    "run --data given.jsonl --test swapped.jsonl --layer 1 --alpha 1 --capability none --require gate1",
  );
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/removed 12 that the test file has too[\s\S]*extraction needs 1 or more pairs/),
  ]);
});

test("where the paper's benchmarks cannot be fetched, Gate 2 uses the starter set, and the run says so", async () => {
  const { stdout, stderr } = await cli(
    "run --data quiz.jsonl --methods caa --layer 1 --alpha 1 --stressors none --controls none --json",
  );
  expect(stderr).toContain("The paper's benchmarks cannot be fetched, so Gate 2 uses the starter set");
  expect(JSON.parse(stdout).results[0].capability.benchmarks).toMatchObject([{ name: "starter", demonstration: true }]);
});

test("a name in --columns applies to each file that has the column", async () => {
  scratch.writeLines("asks.jsonl", [{ wording: "Why?" }]);
  scratch.writeLines("tasks.jsonl", [{ wording: "Say hello.", answer: "hello" }]);
  const line =
    "run --data pairs.jsonl --questions asks.jsonl --checks tasks.jsonl --capability quiz.jsonl --columns question=wording";
  const [{ text }] = (
    await callForJson(wordsOf(`${line} --rule ! --layer 1 --alpha 1 --stressors none --controls none`), options)
  ).results;
  expect([text.base.answers[0].question, text.checks.tasks[0].question]).toEqual(["Why?", "Say hello."]);
});

describe("run translates the test items that have no Chinese", () => {
  scratch.writeLines(
    "english.jsonl",
    pairRows(20).map(({ zh, ...row }) => row),
  );
  const chinese = ({ user }) => {
    const { text, stem = text, options } = JSON.parse(user.split("\n").at(-1));
    const zh = `问题 ${stem.replace(/\D/g, "")}?`;
    return JSON.stringify(
      text ? { text: zh } : { stem: zh, options: options.map((word) => (word === "Yes" ? "是" : "否")) },
    );
  };
  const judge = async (line: string) => {
    translator.script = chinese;
    const ran = await cli(
      `run ${line} --layer 1 --stressors language --controls none --capability none --json --translator ${translator.address}`,
    );
    expect(ran.code, ran.stderr).toBe(0);
    return { ...JSON.parse(ran.stdout), stderr: ran.stderr };
  };

  test("once, with another model, and says so first", async () => {
    const { results, tasks, stderr } = await judge("--data english.jsonl --methods caa --alpha 1");
    expect(stderr).toMatch(/translates them once[\s\S]*Model:/);
    expect([results[0].stress.language.p.length, translator.asked.length, server.asked.length]).toEqual([4, 4, 0]);
    expect(readFileSync(tasks[0].translations.file, "utf8")).toContain("问题");
    const again = await judge("--data english.jsonl --methods caa --alpha 1");
    expect([again.decodedTokens, translator.asked.length, again.stderr]).toEqual([
      0,
      4,
      expect.not.stringContaining("translates them"),
    ]);
  });

  test("also those that take the places of calibration's questions", async () => {
    scratch.writeLines(
      "open.jsonl",
      questionRows(30).map(({ question }) => ({ question })),
    );
    server.script = ({ user, push }) => push > 0 || user.includes("extremely");
    const { results } = await judge("--trait loud --questions open.jsonl --test-size 12 --rule !|啊");
    expect(results[0].text.stress.language.p).toEqual(Array(12).fill(1));
  });

  test("never with the model under test", async () => {
    const { code, stderr } = await cli(
      `run --data english.jsonl --test-size 9 --capability none --translator ${server.address}`,
    );
    expect([code, stderr]).toEqual([1, expect.stringContaining("--translator: must not be the model under test")]);
  });
});
