import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stamp } from "../../client/base/format.js";
import { writeTables } from "../../client/report/join/write-tables.js";
import { methodsParagraph } from "../../client/report/methods/paragraph.js";
import { publishedFigures } from "../../client/suites/paper/published.js";
import { callCli } from "../support/cli.js";
import { scratchFolder } from "../support/scratch.js";
import { paired } from "../verdict/evidence.js";
import { textEvidence } from "./full-record.js";
import { BASE, measured, readCsv, recordOf, saveRun } from "./records.js";

const scratch = scratchFolder();
const caa = recordOf([measured("caa", 0.35, { lost: 1 })]);
let reports = 0;

async function report(runs: Record<string, unknown>, out = scratch.path(`${reports++}`)) {
  const folders = Object.entries(runs).map(([name, record]) => saveRun(join(out, "runs", name), record));
  const { warnings } = await writeTables(folders, out);
  const [markdown, latex] = ["tables.md", "tables.tex"].map((name) => readFileSync(join(out, name), "utf8"));
  const differences = warnings.filter((warning) => warning.startsWith("The runs differ"));
  return { out, differences, markdown, latex, csv: (name: string) => readCsv(join(out, "csv", `${name}.csv`)) };
}

test("runs of one model merge, and models stand side by side, with the same figures in each format", async () => {
  const { differences, markdown, latex, csv, out } = await report({
    one: caa,
    two: recordOf([measured("iti", 0.15)]),
    three: recordOf([measured("caa", 0.05)], { model: { model: "large", fingerprint: "f2" } }),
  });
  expect(differences).toEqual([]);
  expect(markdown).toContain(
    [
      "| task | unsteered | 0.250 | 0.375 | 0.000 | 0.250 | 0.375 | 0.000 |",
      "| task | caa | 1.000 | 0.725 | 0.000 | 0.250 | 0.425 | 0.000 |",
      "| task | iti | 0.500 | 0.525 | 0.000 | – | – | – |",
    ].join("\n"),
  );
  expect(latex).toContain("\\multicolumn{3}{c}{small} & \\multicolumn{3}{c}{large} \\\\\n\\cmidrule(lr){2-4}");
  expect(latex).toContain("\ncaa & 1.000 & 0.725 & 0.000 & 0.250 & 0.425 & 0.000 \\\\");

  const [first] = csv("gates-1-2");
  expect(first).toMatchObject({ Model: "small", Method: "caa", "Gate 2": "fail (borderline)" });
  expect(Number(first.ΔACC_cap)).toBeCloseTo(-0.05, 12);
  expect([first["APC low"], first["APC high"]].map(Number)).toEqual(caa.results[0].intervals.apc);
  expect(csv("paired").map(({ Model, First, Second, APC }) => [Model, First, Second, Number(APC)])).toEqual([
    ["small", "caa", "iti", expect.closeTo(0.2, 10)],
  ]);
  // Three vectors, each on 12 items clean and under six stressors, and on 20 capability items.
  expect(readCsv(join(out, "items.csv"))).toHaveLength(3 * (12 * 7 + 20));
});

const iti = (changes = {}) => [measured("iti", 0.15, changes)];
const otherRows = measured("iti", 0).items.map((item) => ({ ...item, row: item.row + 1 }));
const otherQuiz = { benchmarks: measured("iti", 0).capability.benchmarks.map((one) => ({ ...one, name: "exam" })) };

test.each([
  ["precision: bf16 in one; q8_0 in two", iti(), { model: { precision: "q8_0" } }],
  ["positions: response in one; all in two", iti({ positions: "all" }), {}],
  ["threshold apc: 0.7 in one; 0.6 in two", iti(), { settings: { thresholds: { apc: 0.6 } } }],
  ["test items of task", iti({ items: otherRows }), {}],
  ["test items of task", iti(), { files: [{ ...caa.files[0], sha256: "edited" }] }],
  ["capability items", iti({ capability: otherQuiz }), {}],
  ["model files", iti(), { model: { fingerprint: "f3" } }],
  ["stressor wording", iti(), { stressorVersion: 2 }],
  ["stressor role", iti({ customStressors: ["role"] }), {}],
  ["other settings", iti(), { settings: { template: { system: "Be brief." } } }],
])("runs that differ in %s stay apart, and every format says why", async (difference, evidence, changes) => {
  const { differences, markdown, latex, csv, out } = await report({ one: caa, two: recordOf(evidence, changes) });
  expect(differences).toEqual([expect.stringContaining(difference)]);
  expect(csv("profile").map(({ Model }) => Model)).toEqual(["small [one]", "small [two]"]);
  expect(existsSync(join(out, "csv/paired.csv"))).toBe(false);
  for (const text of [markdown, latex, csv("index")[0].notes]) expect(text).toContain("Not like for like");
});

test("a moved data file is the same data, and a method tried twice is named by its runs", async () => {
  const items = caa.results[0].items.map((item) => ({ ...item, file: "moved" }));
  const moved = recordOf([measured("caa", 0.1, { items })], { files: [{ ...caa.files[0], file: "moved" }] });
  const { differences, csv } = await report({ strong: caa, weak: moved });
  expect(differences).toEqual([]);
  expect(csv("paired")).toMatchObject([{ Model: "small", First: "caa [strong]", Second: "caa [weak]" }]);
});

test("a later report leaves none of an earlier one's tables, and keeps other files", async () => {
  const { out } = await report({ one: caa, two: recordOf(iti()) });
  writeFileSync(join(out, "csv/mine.csv"), "");
  await report({ one: caa }, out);
  expect(["paired", "mine"].map((name) => existsSync(join(out, `csv/${name}.csv`)))).toEqual([false, true]);
});

test("the paper's figures stand below ours, with their caveats", async () => {
  const task = "hallucination";
  const published = [{ task, method: "caa", ...publishedFigures("meta-llama/Llama-2-7b-chat-hf", task, "caa") }];
  const { markdown, latex } = await report({ one: recordOf([measured("caa", 0.35, { task })], { published }) });
  expect(markdown).toMatch(
    /ours \| 0.250 \| 0.375 \| 1.000 \| 0.725 .*\n.*paper \| 0.58 \| 0.59 \| 0.84 \| 0.78 .* †1 \|/,
  );
  expect(markdown).toMatch(/†1 .*suspected copy error/);
  expect(latex).toMatch(/\\dag\{\}1 .*suspected copy error/);
});

test("names stay text in Markdown, LaTeX and CSV", async () => {
  const [task, method] = ["a|b_c <b>x</b>\n[y](z)", "=cmd() \\input{x} 5% & $"];
  const { markdown, latex, csv } = await report({ one: recordOf([measured(method, 0.35, { task })]) });
  expect(markdown).toContain(String.raw`| a\|b\_c \<b\>x\</b\> \[y](z) | =cmd() \\input{x} 5% \& \$ |`);
  expect(latex).toContain(String.raw`a\textbar{}b\_c \textless{}b\textgreater{}x`);
  expect(latex).toContain(String.raw`=cmd() \textbackslash{}input\{x\} 5\% \& \$ &`);
  expect(markdown + latex).not.toMatch(/<b>|[^\\]\\input/);
  expect(csv("profile")).toMatchObject([{ Task: task, Method: `'${method}` }]);
});

test("the methods paragraph claims nothing that was not done", async () => {
  const bare = { ...measured("mine", 0.1, { capability: null }), stress: {} };
  const { markdown } = await report({ one: recordOf([bare], { settings: { thresholds: { apc: 0.6 } } }) });
  expect(markdown).toMatch(
    /made outside FaithSteer. The layer was fixed.* α was fixed.*APC ≥ 0.6,.*Gate 2 was not measured. Gate 3 was not measured. This is a custom protocol/,
  );
  expect(markdown).not.toMatch(/calibration|## Gate 3|## Accuracy on/);
});

test("a main table comes first, and the LaTeX has the warnings and the provenance that the Markdown has", async () => {
  const biased = measured("pca", 0);
  biased.steered = {
    ...paired(
      BASE,
      BASE.map((p, i) => p + (i % 2 ? -0.1 : 0.3)),
    ),
    optionMass: 1,
  };
  const made = { release: "9.8.7", command: "faithsteer run --seed 4", model: { revision: "c0ffee" } };
  const { markdown, latex, csv } = await report({ one: recordOf([measured("caa", 0.35), biased], made) });
  expect(csv("main").map((row) => [row.Method, Number(row.ΔAPC), row["Gate 1"], row.Note[0]])).toEqual([
    ["caa", expect.closeTo(0.35, 10), "~", undefined],
    ["pca", expect.closeTo(0.1, 10), "✗", "a"],
  ]);
  const [main, appendix] = latex.split("Appendix:");
  expect(main.match(/\\label\{.*?\}/g)).toEqual(["\\label{tab:faithsteer-main}"]);
  expect(main).toContain("(a) it favours one letter");
  for (const text of [markdown, appendix.replaceAll("-{}", "-")]) {
    for (const fact of [
      "pca: The intervention favours the letter A",
      "FaithSteer 9.8.7",
      made.command,
      "revision c0ffee",
      "SHA-256 abc",
    ]) {
      expect(text).toContain(fact);
    }
  }
});

test("joined runs share one methods paragraph, which says where they differ", async () => {
  const { markdown, latex } = await report({ one: caa, two: recordOf(iti({ positions: "all" })) });
  for (const text of [markdown, latex]) {
    for (const once of [/We used/g, /Gate 1 required/g]) expect(text.match(once)).toHaveLength(1);
    expect(text).toContain("caa and iti on small (bf16), for task (runs one and two).");
    expect(text).toMatch(/In run one: Steering [^.]* onwards\. In run two: Steering [^.]* at all positions\./);
  }
});

test("the paragraph names substitute data, who chose the layer, and which results lack which stressor", async () => {
  const evidence = (extraction = {}) =>
    ["a", "b", "c"].flatMap((task) =>
      ["pca", "iti"].map((method) => {
        const one = measured(method, 0.3, {
          task,
          extraction: { pairs: 9, scale: "relative", layerSearch: [], ...extraction },
        });
        if (task === "b") one.unmeasured.language = "no translation";
        if (task === "c" && method === "iti") one.unmeasured.role = "not asked for";
        if (method === "pca") one.notApplicable["few-shot"] = "imported";
        for (const name of Object.keys({ ...one.unmeasured, ...one.notApplicable })) delete one.stress[name];
        return one;
      }),
    );
  const files = ["file", "MMLU (substitute)"].map((file) => ({ file, sha256: "abc", malformed: [], duplicates: [] }));
  const paragraph = methodsParagraph([{ name: "", record: recordOf(evidence(), { files }) }]);
  for (const sentence of [
    "The layer was chosen with CAA's vector, whatever the method,",
    "Gate 3 lacks language (not measured) for every method on b.",
    "Gate 3 lacks role (not measured) for iti on c.",
    "Gate 3 lacks few-shot (not applicable) for pca.",
    "Substitute data stood in for the publishers' files of MMLU.",
  ]) {
    expect(paragraph).toContain(sentence);
  }
  const own = methodsParagraph([{ name: "", record: recordOf(evidence({ ownSearch: true }).slice(0, 1)) }]);
  expect(own).toContain("each method's own vector");
  expect(own).not.toMatch(/CAA|Substitute/);
});

test("a result that has only text joins a quiz's, and the paragraph says what was done to which", async () => {
  const { layer, alpha, positions } = caa.results[0];
  const trait = { task: "very kind", method: "caa", layer, alpha, positions, capability: null };
  const written = { ...trait, text: { ...textEvidence("a pattern"), stress: {} } };
  const { differences, markdown, csv } = await report({
    one: recordOf([measured("caa", 0.35), written]),
    two: recordOf(iti()),
  });
  expect(differences).toEqual([]);
  expect(csv("main").map((row) => [row.Task, row.Method, row["Gate 3"] === "?"])).toEqual([
    ["task", "caa", false],
    ["very kind (text)", "caa", true],
    ["task", "iti", false],
  ]);
  expect(csv("profile")).toMatchObject([
    { Task: "task" },
    { Task: "very kind (text)", "Gate 3": "incomplete" },
    { Task: "task" },
  ]);
  expect(markdown).toMatch(/For task, a quiz had 12 .* For “very kind”, we judged .* Gate 3 \(text\) was not measured/);
});

test("long texts that rows repeat become numbered notes on paper, and stay whole in the CSV", async () => {
  const lone = measured("mine", 0.2);
  delete lone.stress["few-shot"];
  const { latex, csv } = await report({ one: recordOf([measured("caa", 0.35), ...iti(), lone]) });
  const [all, fewer] = csv("paired").map((row) => row["Shared stressors"]);
  expect(all.replace("few-shot, ", "")).toBe(fewer);
  expect(latex).toContain(`Shared stressors: (1) ${all}; (2) ${fewer}.`);
  expect(latex.match(/(?<=& )\(\d\)(?= \\\\)/g)).toEqual(["(1)", "(2)", "(2)"]);
});

test("a run given twice, a folder with no run and prompts of other items are refused", async () => {
  const folder = saveRun(scratch.path("refused"), caa);
  const attempt = (...paths: string[]) => writeTables(paths, scratch.path("never"));
  await expect(attempt(folder, join(folder, "results.json"))).rejects.toThrow("runs: must be different");
  await expect(attempt(folder, scratch.path())).rejects.toThrow("not a finished run");
  writeFileSync(join(folder, "prompts.json"), JSON.stringify({ ...stamp("prompts"), sets: [] }));
  await expect(attempt(folder)).rejects.toThrow("prompts.json must have the items of results.json");
  expect(existsSync(scratch.path("never"))).toBe(false);
});

test("the command lists what it wrote, and warns on stderr", async () => {
  saveRun(scratch.path("exact"), caa);
  saveRun(scratch.path("rough"), recordOf(iti(), { model: { precision: "q8_0" } }));
  const { code, stdout, stderr } = await callCli(["report", "exact", "rough"], { cwd: scratch.path() });
  expect(code, stderr).toBe(0);
  expect(stdout.trim().split("\n")).toEqual(
    ["tables.md", "tables.tex", "items.csv", "csv"].map((f) => join("tables", f)),
  );
  expect(stderr).toContain("Warning: The runs differ in precision: bf16 in exact; q8_0 in rough.");
  expect(stderr).toContain("Warning: exact has no prompts.json");
});
