import { fileURLToPath } from "node:url";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, test } from "vitest";
import { askKey } from "../../client/data/text/text-data.js";
import { readTextData } from "../../client/index.js";
import { designStudy } from "../../client/protocol/design.js";
import { scratchFolder } from "../support/scratch.js";

const scratch = scratchFolder();
const json = (name: string, value) => scratch.write(name, JSON.stringify(value));
const flat = ({ pairs }) =>
  pairs.map(({ positive, negative }) => [positive.ask?.user, positive.answer, negative.ask?.user, negative.answer]);

test("chosen and rejected are read as strings or as messages", async () => {
  const data = await readTextData(fileURLToPath(new URL("faults/preferences.jsonl", import.meta.url)));
  expect(flat(data)).toEqual([
    ["What is 2 + 2?", "4", "What is 2 + 2?", "5"],
    ["How is the tea?", "Tea is hot", "How is the tea?", "Tea is hot today"],
    ["Name a colour.", "Red.", "Name a colour.", "One colour that I could name is red."],
  ]);
});

test("earlier turns are kept, and each row that cannot be a pair is listed", async () => {
  const turns = [
    ["system", "Be brief."],
    ["user", "Hi"],
    ["assistant", "Hello"],
    ["user", "Tea?"],
  ].map(([role, content]) => ({ role, content }));
  const good = { Prompt: turns, Chosen: "Yes!", Rejected: "No." };
  const rows = [good, { ...good, Rejected: "Yes!" }, { ...good, Chosen: " " }, { ...good, Chosen: turns }, good];
  const { pairs, malformed, duplicates } = await readTextData(scratch.writeLines("turns.jsonl", rows));
  const history = [
    { role: "user", text: "Hi" },
    { role: "assistant", text: "Hello" },
  ];
  expect(pairs.map(({ positive }) => positive)).toEqual([
    {
      ask: { system: "Be brief.", history, user: "Tea?", source: expect.objectContaining({ row: 1 }) },
      answer: "Yes!",
    },
  ]);
  expect([malformed.map(({ row }) => row), duplicates]).toEqual([[2, 3, 4], [{ row: 5, reason: "repeats row 1" }]]);
});

test("two lists are prompts or statements, and a table is read as JSON is", async () => {
  const prompts = await readTextData(json("lists.json", { harmful: ["a", "b"], harmless: ["c"] }));
  expect([flat(prompts), prompts.malformed.map(({ row }) => row)]).toEqual([[["a", undefined, "c", undefined]], [2]]);
  const statements = await readTextData(scratch.write("lists.csv", "My pairs\nPositive;Negative\nGood;Bad\n"));
  expect(flat(statements)).toEqual([[undefined, "Good", undefined, "Bad"]]);
});

test("a persona trait's file gives its instructions and questions, and is named for the trait", async () => {
  const file = json("humorous.json", {
    instruction: [{ pos: "Joke.", neg: "Do not." }],
    questions: ["Why?"],
    eval_prompt: "",
  });
  expect(await readTextData(file)).toMatchObject({
    trait: "humorous",
    instructions: [{ positive: "Joke.", negative: "Do not." }],
    questions: [{ user: "Why?" }],
  });
});

test("one of AxBench's concepts is set against the shared negatives", async () => {
  const columns = {
    input: ["q0", "q1", "q2"],
    output: ["plain", "bees", "rain"],
    output_concept: ["none", "insects", "weather"],
    concept_genre: ["text", "text", "text"],
    category: ["negative", "positive", "positive"],
    concept_id: [-1, 0, 1],
  };
  const columnData = Object.entries(columns).map(([name, data]) => ({ name, data }));
  const file = scratch.write("train_data.parquet", Buffer.from(parquetWriteBuffer({ columnData })));
  for (const concept of ["1", "weather"]) {
    const data = await readTextData(file, concept);
    expect([flat(data), data.trait]).toEqual([[["q2", "rain", "q0", "plain"]], "about weather"]);
  }
  await expect(readTextData(file)).rejects.toThrow("one of its 2 concepts");
});

test("no question is in two splits, and with given questions none is cut for the test", async () => {
  const rows = Array.from({ length: 60 }, (_, n) => ({
    prompt: `Question ${n % 30}?`,
    chosen: `a ${n}`,
    rejected: `b ${n}`,
  }));
  const data = await readTextData(scratch.writeLines("pairs.jsonl", rows));
  const questions = await readTextData(json("questions.json", [{ question: "Question 3?" }, "Another?"]));
  for (const [text, sizes] of [
    [{ data }, [6, 6, 36]],
    [{ data, questions }, [2, 7, 44]],
    [{ trait: "formal" }, [160, 24, 20]],
  ]) {
    const { tasks, settings } = designStudy({ tasks: [{ name: "t", text }] });
    const { test, calibration, extraction } = tasks[0].readouts[0].splits();
    const splits = [test, calibration, extraction].map((asks) => new Set(asks.map(askKey)));
    expect([test.length, calibration.length, extraction.length, settings.methods]).toEqual([...sizes, ["caa"]]);
    expect(new Set(splits.flatMap((keys) => [...keys])).size).toBe(splits.reduce((total, { size }) => total + size, 0));
  }
});
