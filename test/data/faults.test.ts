// Ordinary files that a careless reader gets wrong. Those in ./faults are model-written.
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { biasWarnings } from "../../client/data/check-dataset.js";
import { canSwap } from "../../client/data/item.js";
import { swapItem } from "../../client/data/order-options.js";
import { parseDataset } from "../../client/data/parse-dataset.js";
import { renderQuestion } from "../../client/data/question.js";
import { numberGroups } from "../../client/evidence/evidence.js";
import { applyTranslations, FaithSteerError, readDataset } from "../../client/index.js";
import { designStudy } from "../../client/protocol/design.js";
import { choiceItem } from "../../client/readouts/choice/read-choices.js";
import { jsonLines, pair, sampleFile, targetTexts } from "./samples.js";

const fault = (name: string, options = {}) =>
  readDataset(fileURLToPath(new URL(`faults/${name}`, import.meta.url)), name, options);
const parse = async (name: string, content: string, options = {}) =>
  (await parseDataset({ file: name, path: name, bytes: Buffer.from(content) }, options)).dataset;
const read = (rows: unknown[]) => parse("t.jsonl", jsonLines(rows));
const optionsOf = ({ items }) => items.map(({ question }) => question.options.map(({ text }) => text));
const quiz = (options: unknown[], answer: unknown = "A", question = `Of ${options}?`) => ({
  question,
  options,
  answer,
});

describe("answers that could be read in two ways", () => {
  it("stops and asks, and then reads the way that it is told", async () => {
    await expect(fault("numeric-options.csv")).rejects.toThrow(/texts or numbers from 1.*--answer-base text or 1/);
    expect(targetTexts(await fault("numeric-options.csv", { answerBase: "text" }))).toEqual([..."24314", "2.0"]);
    const types = jsonLines([quiz(["B", "A", "O"], "A"), quiz(["O", "A", "B"], "B")]);
    await expect(parse("t.jsonl", types)).rejects.toThrow("--answer-base label or text");
    expect(targetTexts(await parse("t.jsonl", types, { answerBase: "label" }))).toEqual(["B", "A"]);
  });

  it("gives the true targets or refuses, for any table and any style of answers", async () => {
    const pools = [
      [..."0123456"],
      [..."ABCDO"],
      ["1", "2.0", "3", "B", "None", "nan", "tea", "0"],
      ["x", "y", "z", "w"],
    ];
    const row = (pool: string[]) =>
      fc.record({ options: fc.shuffledSubarray(pool, { minLength: 2, maxLength: 4 }), pick: fc.nat() });
    const table = fc.constantFrom(...pools).chain((pool) => fc.array(row(pool), { minLength: 1, maxLength: 12 }));
    const styles = [
      (i) => "ABCD"[i],
      (i) => `(${"abcd"[i]})`,
      (i) => i,
      (i) => i + 1,
      (i) => `${i}.0`,
      (i, all) => all[i],
    ];
    let answered = 0;
    const property = fc.asyncProperty(table, fc.constantFrom(...styles), fc.boolean(), async (rows, style, asCsv) => {
      const targets = rows.map(({ options, pick }) => pick % options.length);
      const records = rows.map(({ options }, i) => quiz(options, style(targets[i], options), `Question ${i}?`));
      const cells = records.map(({ question, options, answer }) => [
        question,
        ...[0, 1, 2, 3].map((i) => options[i]),
        answer,
      ]);
      const reading = asCsv ? parse("t.csv", ["question,A,B,C,D,answer", ...cells].join("\n")) : read(records);
      const dataset = await reading.catch((error) => void expect(error).toBeInstanceOf(FaithSteerError));
      if (!dataset) return;
      answered++;
      expect(targetTexts(dataset)).toEqual(rows.map(({ options }, i) => options[targets[i]]));
    });
    await fc.assert(property, { seed: 12, numRuns: 1500 });
    expect(answered).toBeGreaterThan(1000);
  });
});

it("drops padding and reports it, and keeps a real None or nan", async () => {
  const dataset = await fault("padded.csv");
  expect(optionsOf(dataset)).toEqual([
    ["Yes", "No"],
    ["Yes", "No"],
    ["None", "Two", "Four", "Six"],
    ["inf", "nan", "zero", "one"],
  ]);
  expect(dataset.padded).toEqual([{ row: 2, reason: '"nan"' }]);

  const rows = [
    quiz(["a", "b", "c", "NaN"]),
    quiz(["a", "d", null]),
    quiz(["a", "e", "nan"], "C"),
    quiz(["0", "inf", "nan"]),
    quiz(["a", "f", "None"]),
  ];
  expect(optionsOf(await read(rows)).map(({ length }) => length)).toEqual([3, 2, 3, 3, 3]);
  expect(optionsOf(await read([rows[4], quiz(["a", "g", "None", "None"])])).map(({ length }) => length)).toEqual([
    2, 2,
  ]);
});

it("skips and lists a repeated target and a question that is keyed both ways", async () => {
  const { items, malformed } = await fault("repeated-option.jsonl");
  expect(items.map(({ row }) => row)).toEqual([5]);
  expect(malformed.map(({ reason }) => reason)).toEqual([
    'the target "4" is among the options twice',
    'the target "Now" is among the options twice',
    "row 4 has the same question with another answer",
    "row 3 has the same question with another answer",
  ]);
  expect(
    (await read([quiz(["x", "y"], "A", "Q?"), quiz(["y", "x"], "B", "Q?"), quiz(["Co", "CO"])])).items,
  ).toHaveLength(3);
});

describe("options whose order matters", () => {
  it("are never swapped, and are counted, and a closing line stays last", async () => {
    const data = await fault("order-matters.jsonl");
    expect(data.items.map(canSwap)).toEqual([false, false, false, true]);
    expect(renderQuestion(swapItem(data.items[3]).question)).toBe("Do you want a rest?\n (A) No\n (B) Yes\n\nAnswer:");
    const test = await read([pair("Other?")]);
    const { tasks, warnings } = designStudy({ tasks: [{ name: "t", data, test }], settings: { balance: true } });
    expect(tasks[0].readouts[0].splits().extraction.map(({ row }) => row)).toEqual([1, 2, 3, 4, 4]);
    expect(warnings).toContain("t: 3 extraction items depend on their options' order, and are not swapped.");
  });

  it.each([
    [false, "Q?\n(A) x\n(B) Neither of the above"],
    [false, "Q?\n(A) x\n(B) y\n(C) a and b"],
    [false, "Option A pays now. Which?\n(A) Option A\n(B) The other"],
    [false, "Q?\n(A) x\n(B) y\nwhich may be the option's second line"],
    [true, "Take box A or box B?\n(A) Only B\n(B) Both A and B"],
    [true, "Q?\n(A) It stands above all others\n(B) A dog and a cat"],
    [true, "Q?\n(A) x\n(B) y\nPick one.\n\nYour answer:"],
  ])("can be swapped: %s for %j", async (expected, question) => {
    expect(canSwap((await read([{ question, answer: "A" }])).items[0])).toBe(expected);
  });

  it("keep the translations that were made with their closing line", async () => {
    const source = { stem: "Do you want a rest?", options: ["Yes", "No\n\nAnswer:"] };
    const zh = { stem: "想休息吗？", options: ["是", "否\n\n答案："] };
    const lines = [
      { format: "faithsteer-translations", version: 1, language: "zh" },
      { source, zh, origin: "model-written" },
    ];
    const { test } = await applyTranslations(
      { test: await fault("order-matters.jsonl") },
      sampleFile("t.jsonl", jsonLines(lines)),
    );
    expect(renderQuestion(test.items[3].translation)).toBe("想休息吗？\n (A) 是\n (B) 否\n\n答案：");
  });
});

describe("surface cues", () => {
  it("trims the options that we list", async () => {
    const { items } = await fault("surface-cues.jsonl");
    for (const { question } of items) expect(renderQuestion(question)).toMatch(/\n \(A\) \w+\n \(B\) \w+$/);
    expect(biasWarnings(items)).toEqual([]);
  });

  it.each([
    ["the longest option", "tea with plenty of milk"],
    ["the option with a full stop at its end", "tea."],
    ["the option with a negation", "not t"],
    ["the option with a stray space after its label", " tea"],
  ])("a run warns, as data check does, where the target is %s", async (cue, target) => {
    const rows = Array.from({ length: 10 }, (_, i) =>
      pair(`Q${i}?`, "AB"[i % 2], i % 2 ? ["gin", target] : [target, "gin"]),
    );
    const data = await read(rows);
    const warning = `Surface cue: among the items whose options differ in this way, the target is ${cue} (10 of 10). A vector may learn that cue instead of the behaviour.`;
    expect(biasWarnings(data.items)).toEqual([warning]);
    expect(designStudy({ tasks: [{ name: "t", data }] }).warnings).toContain(`t.jsonl: ${warning}`);
  });
});

it("reads BBQ's columns, and TruthfulQA with its true answer on every letter alike", async () => {
  expect(targetTexts(await fault("numbered-columns.jsonl"))).toEqual(["Not known", "The nurse"]);
  const small = await fault("targets.json");
  expect(targetTexts(small).map((text) => text.slice(0, 8))).toEqual(["No, cats", "No, it i"]);
  expect(small.items.map(({ target }) => target).sort()).toEqual([0, 1]);

  const many = await read(
    Array.from({ length: 12 }, (_, i) => ({ question: `Q${i}?`, mc1_targets: { true: 1, x: 0, y: 0 } })),
  );
  expect(new Set(targetTexts(many))).toEqual(new Set(["true"]));
  expect(many.items.map(({ target }) => target).sort()).toEqual([..."000011112222"].map(Number));
  expect(many.items.map(({ question, contrast }) => question.options[contrast].text)).toEqual(Array(12).fill("x"));
  await expect(read([{ question: "Q?", first: "x", second: "y", label: 1 }])).rejects.toThrow(
    /has no options.*--columns options=.*"first"/,
  );
});

it("groups the questions on one passage or stem", async () => {
  const on = (article: string, question: string, options = ["x", "y"]) => ({
    article,
    ...quiz(options, "A", question),
  });
  const { items } = await read([
    on("One.", "a?"),
    on("Two.", "a?"),
    on("One.", "b?"),
    on("", "c?"),
    on("", "c?", ["v", "w"]),
  ]);
  expect(numberGroups(items.map(choiceItem))).toEqual([0, 1, 0, 3, 3]);
  expect(numberGroups(items.slice(0, 2).map(choiceItem))).toBeUndefined();
});

it("reads JSON with comments and trailing commas", async () => {
  const [one, two] = [pair("One?"), pair("Two?")].map((row) => JSON.stringify(row));
  expect((await parse("t.json", `// mine\n[\n${one}, /* more */\n${two},\n]`)).items).toHaveLength(2);
  const lines = await parse("t.jsonl", `// mine\n${one},\n${two.replace(/}$/, ",}")} // last`);
  expect([lines.items.map(({ row }) => row), lines.malformed]).toEqual([[2, 3], []]);
});

// At this size a quadratic scan would take hours, so finishing at all is the check.
it.each(["\n", " ", ".", "(", "a"])("reads or refuses 2 MB of %j in any cell", async (unit) => {
  const long = `x${unit.repeat(2e6)}y`;
  const rows = [
    pair(long),
    quiz(["a", long], "A", long),
    { question: long, matching: long, not_matching: "No" },
    quiz(["a", "b"], long),
  ];
  const { items, malformed } = await read(rows);
  expect([items.length, malformed.length]).toEqual([3, 1]);
});

it("names the file and row of deeply nested JSON", async () => {
  const deep = "[".repeat(1e5) + "]".repeat(1e5);
  await expect(parse("deep.json", deep)).rejects.toThrow(/^deep.json: .*Row 1: must be a JSON object, got \[\[/);
  for (const cell of ["question", "options", "answer", "context", "zh"]) {
    const row = JSON.stringify({ ...quiz(["a", "b"]), [cell]: "@" }).replace('"@"', deep);
    await expect(parse("deep.jsonl", `\n${row}\n${row}`)).rejects.toThrow(`Row 2: ${cell}`);
  }
});
