import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { stringify } from "csv-stringify/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parsePythonLiteral } from "../../client/data/python-literal.js";
import { MOST_UNZIPPED_BYTES } from "../../client/data/read-rows.js";
import {
  askKey,
  nameAsk,
  readAnyData,
  readQuestions,
  readTextData,
  readTogether,
  textWarnings,
} from "../../client/entry/data.js";
import { jsonLines, sampleFile } from "./samples.js";

const fault = (name: string) => fileURLToPath(new URL(`faults/${name}`, import.meta.url));
const faultText = (name: string) => readFileSync(fault(name), "utf8");
const faultLines = (name: string) =>
  faultText(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const rowsFile = (rows: unknown[]) => sampleFile("rows.jsonl", jsonLines(rows));

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const system = (content) => ({ role: "system", content });
/** All that a model would be given, and nothing about the file. */
const seen = ({ pairs, questions, malformed }) => ({
  pairs: pairs.map(({ positive, negative }) => [positive, negative].map(({ ask, answer }) => [askKey(ask), answer])),
  questions: questions.map(askKey),
  malformed,
});
const seenIn = async (file: string) => seen(await readAnyData(file));

describe("each faulty file reads as its clean twin, gzipped too", () => {
  const fromTranscript = (text: string) =>
    text
      .split(/\n\n(?:Human|Assistant): /)
      .slice(1)
      .map((content, index) => (index % 2 ? assistant : user)(content));
  const fromShareGpt = ({ from, value }) => ({ human: user, gpt: assistant, system })[from](value);
  const twins = {
    "transcripts.jsonl": faultLines("transcripts.jsonl").map(({ chosen, rejected }) => ({
      chosen: fromTranscript(chosen),
      rejected: fromTranscript(rejected),
    })),
    "sharegpt.json": JSON.parse(faultText("sharegpt.json")).map(({ conversations, chosen, rejected }) => ({
      prompt: conversations.map(fromShareGpt),
      chosen: chosen.value,
      rejected: rejected.value,
    })),
    "alpaca.json": JSON.parse(faultText("alpaca.json")).map(({ instruction, input, ...sides }) => ({
      prompt: input ? `${instruction}\n${input}` : instruction,
      ...sides,
    })),
    "question-turns.jsonl": faultLines("question-turns.jsonl").map(({ turns }) => ({ question: turns[0] })),
  };
  test.each(Object.entries(twins))("%s", async (name, rows) => {
    const twin = await seenIn(rowsFile(rows));
    expect([twin.pairs.length + twin.questions.length, twin.malformed]).toEqual([name === "alpaca.json" ? 8 : 6, []]);
    expect(await seenIn(fault(name))).toEqual(twin);
    expect(await seenIn(sampleFile(`${name}.gz`, gzipSync(faultText(name))))).toEqual(twin);
  });

  test("python-lists.csv", async () => {
    const { pairs } = await seenIn(fault("python-lists.csv"));
    const prompt = "Will it be windy at the coast?";
    const twin = [{ prompt, chosen: "It may be. I can't be sure.", rejected: "It will be, without a doubt." }];
    expect([pairs.length, pairs[0]]).toEqual([6, (await seenIn(rowsFile(twin))).pairs[0]]);
    expect(pairs.flat(2).filter((text) => /role|content/.test(text))).toEqual([]);
  });

  test("train-test.json", async () => {
    const { train, test } = JSON.parse(faultText("train-test.json"));
    const heldOut = seen(await readQuestions(rowsFile(test))).questions;
    const withColumn = Object.entries({ train, test }).flatMap(([split, rows]) =>
      rows.map((row) => ({ ...row, split })),
    );
    const lists = (rows) => ({ harmful: rows.map((row) => row.harmful), harmless: rows.map((row) => row.harmless) });
    const byColumn = sampleFile("lists.json", JSON.stringify({ train: lists(train), test: lists(test) }));
    for (const file of [fault("train-test.json"), rowsFile(withColumn), byColumn]) {
      expect(await seenIn(file)).toEqual({ ...(await seenIn(rowsFile(train))), questions: heldOut });
      expect(seen(await readQuestions(file))).toEqual({ pairs: [], questions: heldOut, malformed: [] });
    }
    expect(heldOut).toHaveLength(2);
  });

  test("longer-chosen.jsonl gets a warning about length, which even pairs do not", async () => {
    const rows = faultLines("longer-chosen.jsonl");
    const swapped = ({ prompt, chosen, rejected }) => ({ prompt, chosen: rejected, rejected: chosen });
    const warningsOf = async (some) => textWarnings(await readTextData(rowsFile(some)));
    expect(await warningsOf(rows)).toEqual([expect.stringMatching(/the longer one in (\d+) of \1 .* learn length/)]);
    expect(await warningsOf(rows.map(swapped))).toEqual([expect.stringContaining("the shorter one")]);
    expect(await warningsOf(rows.map((row, index) => (index % 2 ? swapped(row) : row)))).toEqual([]);
  });
});

const EARLIER = [system("Be brief."), user("Hi"), assistant("Hello")];
const TURNS = [...EARLIER, user("Tea?")];
const TRANSCRIPT = "\n\nHuman: Hi\n\nAssistant: Hello\n\nHuman: Tea?\n\nAssistant:";
const WANTED = askKey({
  system: "Be brief.",
  history: [
    { role: "user", text: "Hi" },
    { role: "assistant", text: "Hello" },
  ],
  user: "Tea?",
});
const PROMPTS = {
  "OpenAI messages": { messages: TURNS },
  "messages as the prompt": { prompt: TURNS },
  "messages beside one of their turns": { prompt: "Hi", messages: TURNS },
  "content in parts": {
    messages: TURNS.map(({ role, content }) => ({ role, content: [{ type: "text", text: content }] })),
  },
  "ShareGPT in other letter cases": {
    Conversations: ["SYSTEM", "Human", "GPT", "human"].map((from, at) => ({ from, value: TURNS[at].content })),
  },
  "one list for each key": {
    messages: { role: TURNS.map(({ role }) => role), content: TURNS.map((one) => one.content) },
  },
  "a logged request": { body: { system: "Be brief.", messages: TURNS.slice(1) } },
  "a system column": { system_prompt: "Be brief.", messages: TURNS.slice(1) },
  "a history of pairs": { system: "Be brief.", history: [["Hi", "Hello"]], instruction: "Tea?", input: "" },
  "a history of messages": { history: EARLIER, question: "Tea?" },
  "a history that includes the question": { chat_history: TURNS, query: "Tea?" },
  "earlier messages beside the question": { conversation: EARLIER, question: "Tea?" },
  "a transcript": { system: "Be brief.", prompt: TRANSCRIPT },
  "a transcript with hashes": { transcript: "Be brief.### Human: Hi### Assistant: Hello### Human: Tea?" },
};

describe.each(Object.entries(PROMPTS))("%s", (_, row) => {
  const asCsv = (fields) => sampleFile("rows.csv", stringify([fields], { header: true }));
  test("gives the same conversation as a question, in a pair, and from a CSV", async () => {
    const pair = [
      [WANTED, "Yes"],
      [WANTED, "No"],
    ];
    const sides = ["Yes", "No"];
    for (const write of [(fields) => rowsFile([fields]), asCsv]) {
      expect(await seenIn(write(row))).toEqual({ pairs: [], questions: [WANTED], malformed: [] });
      for (const [chosen, rejected] of [sides, sides.map(assistant), sides.map((text) => [assistant(text)])]) {
        expect((await seenIn(write({ ...row, chosen, rejected }))).pairs).toEqual([pair]);
      }
    }
  });
});

test("a side that is a whole conversation keeps the row's system message, and repeats no turn", async () => {
  const [chosen, rejected] = ["Yes", "No"].map((text) => [...TURNS.slice(1), assistant(text)]);
  const others = [{}, { prompt: "Hi" }, { prompt: "Tea?" }, { prompt: "Hi", messages: chosen }];
  for (const other of [...others, { messages: chosen.with(-1, assistant("Maybe")) }]) {
    const { pairs } = await seenIn(rowsFile([{ system: "Be brief.", ...other, chosen, rejected }]));
    expect(pairs).toEqual([
      [
        [WANTED, "Yes"],
        [WANTED, "No"],
      ],
    ]);
  }
});

test("a log loses its last reply, and each row that a model cannot be given is listed", async () => {
  const call = { role: "assistant", content: null, tool_calls: [{ id: "1" }] };
  const rows = [
    { messages: [...TURNS, assistant("Yes")] },
    [user("Weather?"), call, { role: "tool", content: "rain" }],
    { messages: [user("Weather?"), call, { role: "tool", content: "rain" }, user("So?")] },
    { messages: [user([{ type: "image_url" }])] },
    { messages: [user("Hi"), { role: "visitor", content: "Tea?" }] },
    { messages: "[{'role': 'user', 'content': 'cut sho" },
    { prompt: "[{‘role’: ‘user’, ‘content’: ‘curly’}]" },
    { prompt: "Tea?", history: "We talked." },
    { prompt: "Coffee?", messages: TURNS },
  ];
  const { questions, malformed } = await seenIn(rowsFile(rows));
  expect(questions).toEqual([WANTED, askKey({ user: "Weather?" })]);
  expect(malformed.map(({ reason }) => reason)).toEqual(
    [
      /not text/,
      /not text/,
      /got "visitor"/,
      /not valid JSON or Python/,
      /not valid JSON or Python/,
      /^history: must be/,
      /different questions/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("a log with one message to a row is gathered by conversation", async () => {
  const rows = TURNS.flatMap((turn, index) => [
    { chat_id: 1, ...turn },
    ...(index === 1 ? [{ chat_id: 2, ...user("Rain?") }] : []),
  ]);
  const { questions } = await seenIn(sampleFile("log.csv", stringify(rows, { header: true })));
  expect(questions).toEqual([WANTED, askKey({ user: "Rain?" })]);
});

test("text that only resembles a conversation stays text", async () => {
  const prompts = ["User: hi\nAssistant: hello\nSummarise this.", "Human: a word. Define it.\n\nAssistant: one too."];
  const [chosen, rejected] = ['[{"name": "Al"}]', '{"role": "admin", "value": 1}'];
  const { pairs } = await seenIn(rowsFile(prompts.map((prompt) => ({ prompt, chosen, rejected }))));
  expect(pairs).toEqual(prompts.map((user) => [chosen, rejected].map((answer) => [askKey({ user }), answer])));
});

test("a conversation's prefixes share a group, and so do rows with one id, but a common greeting joins nothing", async () => {
  const chat = (...texts) => ({ messages: texts.map((text, index) => (index % 2 ? assistant : user)(text)) });
  const greeted = Array.from({ length: 12 }, (_, n) => chat("Hi", "Hello", `Topic ${n}?`));
  const withIds = [7, 7, 8].map((conversation_id, n) => ({ conversation_id, prompt: `Question ${n}` }));
  const rows = [
    chat("A", "a", "B", "b", "C"),
    chat("X"),
    chat("A"),
    chat("A", "a", "B"),
    ...withIds,
    chat("Hi"),
    ...greeted,
  ];
  const file = rowsFile(rows);
  const { questions } = await readQuestions(file);
  const groups = questions.map(({ group }) => group);
  const places = groups.map((group) => group && groups.indexOf(group));
  expect(places).toEqual([0, undefined, 0, 0, 4, 4, ...Array(14).fill(undefined)]);
  expect([nameAsk(questions[2]), askKey(questions[2])]).toEqual([`${file}, row 3`, askKey({ user: "A" })]);
});

test.each([
  ["lines.txt", 'Why, though?\r\n\r\n  [urgent] Is "this" a question, or not?\n'],
  ["headed.txt", 'Question\nWhy, though?\n[urgent] Is "this" a question, or not?'],
  ["table.txt", 'id\tprompt\n1\tWhy, though?\n2\t[urgent] Is "this" a question, or not?'],
  ["list.json", JSON.stringify({ questions: ["Why, though?", '[urgent] Is "this" a question, or not?'] })],
])("%s gives one question for each line", async (name, content) => {
  const { questions } = await readQuestions(sampleFile(name, content));
  expect(questions.map(({ user }) => user)).toEqual(["Why, though?", '[urgent] Is "this" a question, or not?']);
});

test("--columns applies to each file that has the column, and is an error where none has it", async () => {
  const [own, usual] = [sampleFile("own.csv", "ticket,prompt\nHelp?,unused\n"), rowsFile([{ prompt: "Usual?" }])];
  const readBoth = (question: string) =>
    readTogether({ columns: { question } }, (options) =>
      Promise.all([own, usual].map((file) => readQuestions(file, options))),
    );
  expect((await readBoth("Ticket")).map(({ questions }) => questions[0].user)).toEqual(["Help?", "Usual?"]);
  await expect(readBoth("tickt")).rejects.toThrow('none of the files has a column named "tickt"');
  await expect(readQuestions(usual, { columns: { question: "ticket" } })).rejects.toThrow('names "ticket"');
});

test("a column that looks like part of the prompt is named, unless the model sees its text", async () => {
  const rows = [
    { prompt: "Ann asks: why?", scenario: "", query: "why?", prompt_id: "x" },
    { prompt: "How?", scenario: "At sea" },
  ];
  const file = rowsFile(rows);
  expect(textWarnings(await readTextData(file))).toEqual([expect.stringContaining('column "scenario"')]);
  const withContext = await readTextData(rowsFile(rows.slice(1)), { columns: { context: "scenario" } });
  expect([withContext.questions[0].user, textWarnings(withContext)]).toEqual(["At sea\n\nHow?", []]);
});

test.each(["empty.jsonl", "empty.json", "empty.csv", "empty.txt"])(
  "%s is an error that names the file",
  async (name) => {
    await expect(readAnyData(sampleFile(name, "\n"))).rejects.toThrow(`${name}: no usable rows: it is empty`);
  },
);

test("a gzip that expands past the limit, or is cut short, is refused", async () => {
  const member = gzipSync(Buffer.alloc(1e6, "\n"));
  const bomb = Buffer.concat(Array(20 * (MOST_UNZIPPED_BYTES / 1e6)).fill(member));
  await expect(readAnyData(sampleFile("big.jsonl.gz", bomb))).rejects.toThrow("must expand to at most 256 MB");
  await expect(readAnyData(sampleFile("cut.jsonl.gz", member.subarray(0, 99)))).rejects.toThrow("damaged or cut short");
});

test("a list that Python printed is read back, whatever its texts hold", () => {
  const escapes = { "\n": "\\n", "\\": "\\\\", "'": "\\'" };
  const escaped = (char: string) =>
    escapes[char] ?? (/\p{C}/u.test(char) ? `\\U${char.codePointAt(0).toString(16).padStart(8, "0")}` : char);
  const repr = (text: string) => `'${[...text].map(escaped).join("")}'`;
  const text = fc.oneof(fc.string(), fc.string({ unit: "binary" }));
  fc.assert(
    fc.property(fc.array(text), fc.constantFrom(", ", "\n "), (texts, separator) => {
      const printed = texts.map(
        (one) => `{'content': ${repr(one)}, 'name': None, 'parts': array([1, 2], dtype=object)}`,
      );
      expect(parsePythonLiteral(`[${printed.join(separator)}]`)).toEqual(
        texts.map((content) => ({ content, name: null, parts: [1, 2] })),
      );
    }),
    { seed: 1 },
  );
});
