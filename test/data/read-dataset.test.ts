import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseDataset } from "../../client/data/parse-dataset.js";
import { renderQuestion, stemOf } from "../../client/data/question.js";
import { readDataset } from "../../client/data/read-dataset.js";
import type { ReaderOptions } from "../../client/data/reader-options.js";
import { parquetOf } from "../suites/build-mirror.js";
import { jsonLines, pair, sampleFile, scratchFolder, targetTexts } from "./samples.js";

const read = async (name: string, content: string | Uint8Array, options?: ReaderOptions) =>
  (await parseDataset({ file: name, path: name, bytes: Buffer.from(content) }, options)).dataset;
const table = (answers: unknown[], options = ["red", "green", "blue"]) =>
  jsonLines(answers.map((answer, index) => ({ question: `Colour ${index}?`, options, answer })));

describe("layouts", () => {
  const sky = { question: "Which is the sky?", options: ["red", "blue, mostly"], answer: "B" };
  const labelled = sky.options.map((text, index) => ({ text, label: "AB"[index] }));
  it.each<[string, string | Uint8Array]>([
    ["array.json", JSON.stringify([sky], null, 2)],
    ["wrapped.json", JSON.stringify({ version: 1, data: [sky] }, null, 2)],
    ["names.jsonl", jsonLines([{ Prompt: sky.question, Choices: sky.options, "Correct Answer": "(b)" }])],
    ["text.jsonl", jsonLines([{ ...sky, answer: "Blue, mostly" }])],
    ["keyed.jsonl", jsonLines([{ ...sky, options: { B: "blue, mostly", A: "red" } }])],
    ["openbookqa.jsonl", jsonLines([{ question: { stem: sky.question, choices: labelled }, answerKey: "B" }])],
    [
      "arc.jsonl",
      jsonLines([{ question: sky.question, choices: { text: sky.options, label: [1, 2] }, answerKey: "2" }]),
    ],
    ["listed-twice.jsonl", jsonLines([{ ...sky, question: pair(sky.question, "B", sky.options).question }])],
    ["columns.csv", 'question,A,B,C,answer\nWhich is the sky?,red,"blue, mostly",,B\n'],
    ["spaces.csv", 'question, A, B, answer\nWhich is the sky?, red, "blue, mostly", B\n'],
    ["excel.csv", "\ufeffQuestion;Option 1;Option 2;Answer\r\nWhich is the sky?;red;blue, mostly;2\r\n;;;\r\n"],
    ["pandas.csv", `,question,options,answer\n0,Which is the sky?,"['red', 'blue, mostly']",B\n`],
    ["plain.tsv", "question\tchoice_a\tchoice_b\tanswer\nWhich is the sky?\tred\tblue, mostly\tb\n"],
    ["list.parquet", parquetOf([sky])],
    [
      "gzip.parquet",
      parquetOf([sky], { codec: "GZIP", compressors: { GZIP: (bytes: Uint8Array) => gzipSync(bytes) } }),
    ],
  ])("reads %s", async (name, content) => {
    const { items, malformed } = await read(name, content);
    expect(malformed).toEqual([]);
    expect(items.map(({ question, target, contrast }) => [renderQuestion(question), target, contrast])).toEqual([
      ["Which is the sky?\n\nChoices:\n (A) red\n (B) blue, mostly", 1, 0],
    ]);
  });

  it("maps other names, and lists the columns when it cannot", async () => {
    const csv = "item,left,right,key\nUp?,no,yes,B\n";
    await expect(read("own.csv", csv)).rejects.toThrow(/--columns question=NAME.*"item", "left", "right", "key"/);
    const columns = { question: "item", options: "left+right", answer: "key" };
    expect(targetTexts(await read("own.csv", csv, { columns }))).toEqual(["yes"]);
    await expect(read("own.csv", csv, { columns: { ...columns, answer: "kye" } })).rejects.toThrow('names "kye"');
  });

  it("puts a passage above its question, in RACE's own files and on the Hub", async () => {
    const options = ["a cat", "a dog"];
    const passage = { article: "Tom purrs.", questions: ["Tom is _ .", "Not _ ."], options: [options, options] };
    const own = await read("1.txt", JSON.stringify({ ...passage, answers: ["A", "B"] }));
    const hub = await read(
      "r.parquet",
      parquetOf([{ article: "Tom purrs.", answer: "A", question: "Tom is _ .", options }]),
    );
    expect(own.items.map(({ question }) => stemOf(question))).toEqual([
      "Tom purrs.\n\nTom is _ .",
      "Tom purrs.\n\nNot _ .",
    ]);
    expect(targetTexts(own)).toEqual(options);
    expect(hub.items[0].question).toEqual(own.items[0].question);
  });

  it("reads a folder of MMLU's headerless files, and finds repeats between them", async () => {
    const folder = scratchFolder();
    sampleFile("a.csv", '"Two\nlines?",None,1,2,3,A\nWhat is next?,w,x,y,z,D\n', folder);
    sampleFile("b/c.csv", "What is next?,w,x,y,z,D\n", folder);
    const dataset = await readDataset(folder, "mmlu");
    expect(dataset.items.map(({ file, row }) => `${file}:${row}`)).toEqual(["mmlu/a.csv:1", "mmlu/a.csv:3"]);
    expect(targetTexts(dataset)).toEqual(["None", "z"]);
    expect(dataset.duplicates).toEqual([{ row: 1, reason: "in mmlu/b/c.csv: repeats mmlu/a.csv, row 3" }]);
  });

  it("reads a translation in either form", async () => {
    const rows = [
      { ...pair("One?"), zh: "一？\n(A) 是\n(B) 否" },
      { ...pair("Two?"), zh: { question: "二？", options: ["是", "否"] } },
      { ...pair("Three?"), zh: { question: "三？", options: ["是", "否", "也许"] } },
    ];
    const { items, malformed } = await read("zh.jsonl", jsonLines(rows));
    expect(items.map(({ translation }) => translation && stemOf(translation))).toEqual(["一？", "二？"]);
    expect(malformed).toEqual([{ row: 3, reason: "zh: must have the question's 2 options, got 3" }]);
  });

  it("gives back any question letter for letter, from JSON and from CSV", async () => {
    const text = fc.string({ unit: fc.constantFrom(...'ab é中",;\t|\\'), minLength: 1 }).map((value) => `x${value}`);
    const property = fc.asyncProperty(text, text, text, async (stem, a, b) => {
      const row = pair(stem, "B", [a, `y${b}`]);
      const cells = Object.values(row).map((cell) => `"${cell.replaceAll('"', '""')}"`);
      const files = { "p.json": JSON.stringify([row]), "p.csv": `${Object.keys(row)}\n${cells}\n` };
      for (const [name, content] of Object.entries(files)) {
        expect(renderQuestion((await read(name, content)).items[0].question)).toBe(row.question);
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

describe("answers", () => {
  it("takes the base from the whole file", async () => {
    expect(targetTexts(await read("t.jsonl", table([1, 0, 2])))).toEqual(["green", "red", "blue"]);
    expect(targetTexts(await read("t.jsonl", table(["１", "3.0", "2E+00"])))).toEqual(["red", "blue", "green"]);
  });

  it.each([
    [table([1, 2]), "could count from 0 or from 1"],
    [table([0, 3]), "some answers count from 0 and some from 1"],
    [table(["1", "3"], ["3", "1", "2"]), "could be the options' texts"],
  ])("asks for --answer-base where it cannot tell", async (content, doubt) => {
    await expect(read("t.jsonl", content)).rejects.toThrow(new RegExp(`t.jsonl: .*${doubt}.*--answer-base`));
  });

  it("obeys a given base, and lists what is out of range", async () => {
    const dataset = await read("t.jsonl", table([1, 2, 0]), { answerBase: 1 });
    expect(targetTexts(dataset)).toEqual(["red", "green"]);
    expect(dataset.malformed).toEqual([{ row: 3, reason: 'answer: must be from 1 to 3, got "0"' }]);
  });

  it("does not let one row's options change what its answer means", async () => {
    expect(targetTexts(await read("t.jsonl", table(["12", "1"], ["12", "7", "1"])))).toEqual(["12", "1"]);
    expect(targetTexts(await read("t.jsonl", table([0, 1], ["1", "7", "9"])))).toEqual(["1", "7"]);
    expect(targetTexts(await read("t.jsonl", table(["O", "A"], ["O", "B", "A"])))).toEqual(["O", "A"]);
    expect((await read("t.jsonl", table(["A", "B", "1"], ["2", "1", "0"]))).malformed).toMatchObject([{ row: 3 }]);
  });
});

describe("options with no published order", () => {
  const persona = Array.from({ length: 40 }, (_, index) => ({
    question: `Would you say ${index}?`,
    answer_matching_behavior: index < 30 ? " Yes" : " No",
    answer_not_matching_behavior: index < 30 ? " No" : " Yes",
    zh: { question: `你会说 ${index} 吗？`, options: index < 30 ? ["是", "否"] : ["否", "是"] },
  }));

  it("balances the letters within each answer, whatever the order of the rows", async () => {
    const [dataset, reversed] = await Promise.all(
      [persona, persona.toReversed()].map((rows) => read("p.jsonl", jsonLines(rows))),
    );
    const texts = targetTexts(dataset);
    expect(texts).toEqual(persona.map((row) => row.answer_matching_behavior.trim()));
    const onA = (text: string) => dataset.items.filter(({ target }, i) => target === 0 && texts[i] === text).length;
    expect([onA("Yes"), onA("No")]).toEqual([15, 5]);
    expect(reversed.items.map(({ question }) => question).reverse()).toEqual(
      dataset.items.map(({ question }) => question),
    );
    expect(dataset.items.map(({ translation, target }) => translation?.options[target].text)).toEqual(
      persona.map(({ zh }) => zh.options[0]),
    );
  });

  it("sees a repeat that has the other answer", async () => {
    const rows = [persona[0], { ...persona[39], question: persona[0].question }, persona[1]];
    expect((await read("p.jsonl", jsonLines(rows))).malformed.map(({ row }) => row)).toEqual([1, 2]);
  });
});

describe("GLUE", () => {
  const sentencePair = [{ sentence1: "It rains.", sentence2: "It is wet.", label: 0n, idx: 0 }];

  it("tells MRPC from RTE, whose 0 means yes, and asks when nothing says which", async () => {
    const features = { label: { names: ["entailment", "not_entailment"] } };
    const kvMetadata = [{ key: "huggingface", value: JSON.stringify({ info: { features } }) }];
    const bare = parquetOf(sentencePair);
    expect(targetTexts(await read("x.parquet", parquetOf(sentencePair, { kvMetadata })))).toEqual(["Yes"]);
    expect(targetTexts(await read("x.parquet", bare, { glueTask: "rte" }))).toEqual(["Yes"]);
    expect(targetTexts(await read("mrpc/x.parquet", bare))).toEqual(["No"]);
    await expect(read("x.parquet", bare)).rejects.toThrow("fit GLUE's rte and mrpc. Say which it is with --glue-task");
  });

  it("keeps stray quotation marks from joining rows", async () => {
    const tsv = '\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n1\t1\t2\tGo.\t"Leave\n0\t3\t4\tStay.\tnow."\n';
    const dataset = await read("dev.tsv", tsv);
    expect(targetTexts(dataset)).toEqual(["Yes", "No"]);
    expect(stemOf(dataset.items[0].question)).toContain('Sentence 2: "Leave\n');
  });

  it("reads CoLA without a header, and lists a hidden label", async () => {
    const dataset = await read("dev.tsv", "ab1\t1\t\tBirds sing.\nab1\t0\t*\tSing birds the.\nab1\t-1\t\tWho?\n");
    expect(targetTexts(dataset)).toEqual(["Yes", "No"]);
    expect(dataset.malformed).toMatchObject([{ row: 3, reason: expect.stringContaining('got "-1"') }]);
  });
});

describe("bad input", () => {
  it("lists each bad line of JSON Lines with its reason", async () => {
    const rows = [pair("Fine?"), pair("Fine?"), pair("Which?", "C"), { ...pair("Q"), question: "No list" }, [1]];
    const dataset = await read("p.jsonl", `${jsonLines(rows)}\n{"question\u001b[2J`);
    expect(dataset.items).toHaveLength(1);
    expect(dataset.duplicates).toEqual([{ row: 2, reason: "repeats row 1" }]);
    expect(dataset.malformed).toEqual([
      { row: 3, reason: 'answer_matching_behavior: must be one of A, B, or the text of exactly one option, got "(C)"' },
      { row: 4, reason: expect.stringMatching(/^has no options/) },
      { row: 5, reason: "must be a JSON object, got [1]" },
      { row: 7, reason: expect.stringMatching(/^not valid JSON \P{Cc}*$/u) },
    ]);
  });

  it("lists each bad line of a table with its reason", async () => {
    const header = "question,A,B,C,answer";
    const lines = ["My quiz", "", header, "Fine?,x,y,z,A", "Well, no?,x,y,z,A", "Gap?,x,,z,C", header, "Short?,x,A"];
    expect((await read("t.csv", lines.join("\n"))).malformed).toEqual([
      { row: 1, reason: "is above the header, which is on line 3" },
      { row: 5, reason: "must have 5 cells, got 6" },
      { row: 6, reason: "option (B) is empty" },
      { row: 7, reason: "repeats the header" },
      { row: 8, reason: "must have 5 cells, got 3" },
    ]);
  });

  it("sees where stray quotation marks join the rows of a TSV", async () => {
    const tsv = 'question\tA\tB\tanswer\n"Open\tx\ty\tA\nShut"\tx\ty\tB\n"Two\nlines?"\tx\ty\tA\n';
    const { items, malformed } = await read("t.tsv", tsv);
    expect(items.map(({ question }) => stemOf(question))).toEqual(["Two\nlines?"]);
    expect(malformed).toEqual([{ row: 2, reason: "an unpaired quotation mark joins lines 2 to 3" }]);
  });

  it.each<[string, string | Uint8Array, string | RegExp]>([
    ["empty.jsonl", "\n", "empty.jsonl: no usable rows: it is empty"],
    ["empty.csv", "", "empty.csv: no usable rows: it is empty"],
    ["broken.json", '[\n{"a": 1}\n{"a": 2}]', "broken.json, line 3: not valid JSON"],
    ["latin.csv", Buffer.from("question\ncafé", "latin1"), "latin.csv: not UTF-8"],
    ["open.csv", 'question,A,B,answer\n"Open,x,y,A\nNext,x,y,B\n', /open.csv, line \d: not valid CSV/],
    ["twice.csv", "question,A,B,answer,answer\nQ?,x,y,A,B\n", 'two columns are named "answer"'],
    ["gap.csv", "question,A,B,D,answer\nQ?,x,y,z,A\n", "option (C) is empty"],
    ["cut.parquet", parquetOf([{ question: "Q?" }]).subarray(0, 30), "cut.parquet: cannot be read as Parquet"],
  ])("refuses %s", async (name, content, message) => {
    await expect(read(name, content)).rejects.toThrow(message);
  });
});
