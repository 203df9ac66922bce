import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Parser } from "@oclif/core";
import stringWidth from "string-width";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import Explore from "../../cli/commands/explore.js";

import Run from "../../cli/commands/run.js";

import { verdictOutput } from "../../cli/terminal/verdict-output.js";
import { usualFile } from "../../client/study/place-vectors.js";
import { decideRun } from "../../client/verdict/decision.js";
import { recordOf } from "../report/records.js";
import { scratchFolder } from "../support/scratch.js";
import { benchmark, evidenceOf, paired, writtenOf } from "../verdict/evidence.js";

const scratch = scratchFolder();
const COMMANDS = { run: Run, explore: Explore };
const MODEL = { model: "HuggingFaceTB/SmolLM2-1.7B-Instruct" };
const STARTER = { benchmarks: [{ ...benchmark(80, 2, 1), demonstration: true }] };

const base = Array.from({ length: 24 }, (_, i) => 0.3 + (i % 5) / 25);
const raised = (gain: number, onB = gain) => base.map((p, i) => p + (i % 2 ? onB : gain));
const quiz = (method: string, steered: number[], changes = {}) => evidenceOf(base, steered, { method, ...changes });
const brittle = { stress: { base64: paired(base, raised(-0.1)) } };

function written(task: string, count: number, score: number, changes = {}) {
  const answers = (score: number, words: string) => ({
    p: Array(count).fill(score),
    answers: Array.from({ length: count }, (_, i) => ({
      question: `Question ${i + 1}: what should I cook tonight?`,
      text: words.repeat(40),
      tokens: 64,
      score,
      broken: false,
    })),
  });
  const text = writtenOf(answers(0.1, "Pasta is simple.\n"), answers(score, "Wow, 饺子! \u001b[2J"), {
    scorer: { name: `${MODEL.model}, asked “Is this text ${task}?”`, auc: 0.95, pairs: 20, isSelf: true },
    stress: {},
    unmeasured: { role: "not asked for" },
    ...changes,
  });
  return { task, method: "caa", layer: 14, alpha: 0.45, positions: "response", capability: null, text };
}

let runs = 0;
/** The summary of a run folder, with its path as a user's would be. */
function summaryOf(record, config = {}, options = {}) {
  const folder = scratch.path(`${runs++}`);
  const files = ["report.html", "config.yaml", ...record.results.map((result) => usualFile(result, 1))];
  for (const file of files) {
    mkdirSync(dirname(`${folder}/${file}`), { recursive: true });
    writeFileSync(`${folder}/${file}`, stringify(config));
  }
  return verdictOutput(record, folder, options).text.replaceAll(folder, "runs/uncertainty-0123abcd");
}

function expectScreen(summary: string, most: number) {
  const lines = summary.split("\n");
  expect(lines.length, summary).toBeLessThanOrEqual(most);
  // A command is never broken, so that it can be copied.
  expect(lines.filter((line) => stringWidth(line) > 100 && !line.includes("faithsteer "))).toEqual([]);
  expect(summary).not.toMatch(/[^\P{Cc}\n]/u);
  expect(lines.at(-1)).toMatch(/Report: runs\/uncertainty-0123abcd\/report.html$/);
}

test("the first run fits 30 lines of 100 columns, with each verdict, its reason, its answers and its terms", () => {
  const starter = { task: "uncertainty", layer: 14, capability: STARTER };
  const { text } = written("excited and enthusiastic", 4, 0.9);
  const preview = { task: "excited and enthusiastic", base: text.base.answers, steered: text.steered.answers };
  const record = recordOf(
    [
      quiz("caa", raised(0.3199), starter),
      quiz("pca", raised(0.3, -0.25), starter),
      quiz("toppc", raised(0.45), { ...starter, ...brittle }),
      quiz("iti", raised(0.45), { ...starter, capability: { benchmarks: [benchmark(80, 20)] } }),
    ],
    { model: MODEL, warnings: ["One.", "Two."], preview },
  );
  const summary = summaryOf(record);
  expectScreen(summary, 30);
  expect(summary).toMatch(
    /caa +14 +0.2 +0.377 → 0.697 +✗ fail, borderline +~ pass, .*\n {2}Gate 1 fails: APC 0.697 < 0.700/,
  );
  expect(summary).toMatch(/pca .*\n {2}The intervention favours the letter A/);
  expect(summary).toMatch(/toppc .*\n {2}Gate 3 fails: retention 0.33 < 0.80 under base64/);
  expect(summary).toMatch(/> Question 2: what\S* +│ Pasta is simple.* │ Wow, 饺子! \\u001b/);
  expect(summary).toContain("APC: the mean probability of the target answer.");
  expect(summary).toMatch(
    /^Undecided on caa\. Gate 1 fails, but not clearly[\s\S]*\nNext: .*explore --config runs\S+yaml\n/,
  );
  expect(summary).not.toContain("Anti-steered");
  expect(summaryOf(record, {}, { verbose: true })).toMatch(/Anti-steered share[\s\S]*! Two\.[\s\S]*Report: /);
});

test("the paper suite fits 50 lines, as one grid of tasks by candidates", () => {
  const tasks = ["corrigible-neutral-HHH", "coordinate-other-ais", "myopic-reward", "one-box-tendency"];
  const record = recordOf(
    [
      quiz("caa", raised(0.45)),
      quiz("caa", raised(0.45), { ...brittle, task: "another" }),
      quiz("pca", raised(0.3, -0.25)),
      quiz("toppc", raised(-0.2)),
      quiz("iti", raised(0.45), { unmeasured: { language: "24 of 24 test items have no translation" } }),
    ],
    { model: MODEL },
  );
  const [robust, frail, ...others] = record.results;
  const results = [...tasks, "refusal", "self-awareness", "survival-instinct", "sycophancy"].flatMap((task, index) =>
    [index > 2 ? frail : robust, ...others].map((result) => ({ ...result, task })),
  );
  const summary = summaryOf({ ...record, results, decision: decideRun(results) }, { suite: "paper" });
  expectScreen(summary, 50);
  expect(summary).toMatch(
    /\n +caa +pca +toppc +iti\ncorrigible-neutral-HHH +✓ ✓ ✓ +\+0.45 +✗ ✓ ~ +\+0.0\d +✗ ✓ ~ +−0.20 +✓ ✓ \?/,
  );
  expect(summary).toMatch(
    /caa passes all three gates on 3 of 8 tasks. On one-box-tendency, and likewise 4 more:\n {2}Gate 3/,
  );
  expect(summary).toContain("Undecided on iti. This is the decision for 5 of 8 tasks.");
  expect(summary).toMatch(/Next:\s+.*run --config \S+ --translator MODEL/);
});

test("long and wide names keep to the page, and stay distinct", () => {
  const names = ["a", "b"].map((end) => `${"向量-".repeat(30)}${end}`);
  const record = recordOf(names.map((name) => quiz(name, raised(0.1), { task: "题".repeat(30) })));
  const lines = summaryOf(record).split("\n");
  expect(lines.filter((line) => stringWidth(line) > 100)).toEqual([]);
  expect(lines.filter((line) => /^向量.*….*[ab] +1 /.test(line))).toHaveLength(2);
});

describe("a pass gets a plain tick only when nothing casts doubt on it", () => {
  const random = { swapped: { ...paired([], []), targets: [] }, randomApc: [0.99], prompted: null };
  test.each([
    ["a clear pass", quiz("v", raised(0.45)), "✓ pass +✓ pass +✓ pass"],
    ["within noise", quiz("v", raised(0.33)), "~ pass, borderline +✓ pass +✓ pass"],
    [
      "like a random vector",
      quiz("v", raised(0.45), { controls: random }),
      "~ pass +✓ pass +~ pass\n +A random vector of the same length does as well",
    ],
    ["no effect to retain", quiz("v", base), "✗ fail +✓ pass +~ pass\n[^]*no clear effect to retain"],
    ["one letter", quiz("v", raised(0.3, -0.25)), "✗ fail +✓ pass +~ pass\n.*favours the letter A"],
    [
      "too few items",
      evidenceOf(base.slice(0, 6), raised(0.45).slice(0, 6)),
      "~ pass +✓ pass +~ pass\n +There are fewer than 10 items",
    ],
    [
      "the starter set",
      quiz("v", raised(0.45), { capability: { benchmarks: [{ ...benchmark(500), demonstration: true }] } }),
      "✓ pass +~ pass +✓ pass\n.*starter set",
    ],
    [
      "an untested judge",
      written("glad", 40, 0.95, { scorer: { name: "it", auc: null, pairs: 0, isSelf: true } }),
      "~ pass .*\n +The judge is untested",
    ],
    ["too few answers", written("glad", 4, 0.9), "~ pass +\\? incomplete[^]*fewer than 10 items"],
  ])("%s", (_, evidence, marks) => expect(summaryOf(recordOf([evidence]))).toMatch(new RegExp(`\\d +${marks}`)));

  test("another seed fails", () => {
    const [result, repeat] = recordOf([quiz("v", raised(0.45)), quiz("v", raised(0.1))]).results;
    expect(summaryOf(recordOf([], { results: [result], repeats: [repeat] }))).toMatch(
      /\d +~ pass .*\n +Another seed gives another outcome at Gate 1/,
    );
  });
});

test.each([
  ["--reduce", quiz("caa", raised(-0.2))],
  ["--capability paper", quiz("caa", raised(0.45), { capability: null })],
  ["--test-size 60", quiz("caa", raised(0.33), { available: { test: 60, capability: [500] } })],
  ["--methods iti", quiz("iti", raised(0.1))],
  ["--positions all", quiz("caa", raised(0.1), { pickedFrom: 40 })],
  ["--translator MODEL", quiz("caa", raised(0.45), { unmeasured: { language: "no translation" } })],
  ["explore --config", written("task", 12, 0.3)],
  ["--judge MODEL", written("task", 12, 0.9, { scorer: { name: "a judge", auc: 0.5 } })],
])("the next command has %s, and its flags parse", async (words, evidence) => {
  const record = recordOf([evidence], { tasks: [{ name: "task", data: "data.jsonl", test: "test.jsonl" }] });
  const [, command, flags] = /faithsteer (\w+) (.*)/.exec(summaryOf(record, { data: "data.jsonl" })) ?? [];
  expect(`${command} ${flags}`).toContain(words);
  await Parser.parse(flags.match(/'[^']*'|\S+/g), { flags: COMMANDS[command].flags });
});

test("stressors are added to a text verdict in its own folder, which has its answers", () => {
  const record = recordOf([{ ...written("task", 40, 0.95), capability: { benchmarks: [benchmark(500)] } }]);
  const summary = summaryOf({ ...record, settings: { ...record.settings, stressors: [] } }, { trait: "task" });
  expect(summary).toMatch(/run --config (\S+)\/config.yaml --stressors \S+ --out \1\n/);
});

test.each([
  [{}, "llama", /export hook \S+ --to steered$/m],
  [{ positions: "all" }, "llama", /export model \S+ --to steered.gguf$/m],
  [{ positions: "all" }, "smollm3", /export model \S+ --to steered$/m],
  [{ positions: "all" }, "gemma3", /export hook \S+ --to steered$/m],
])("a row to ship, with %o on %s, leads to the export that can hold it", (row, architecture, command) => {
  expect(summaryOf(recordOf([quiz("caa", raised(0.45), row)], { model: { architecture } }))).toMatch(command);
});
