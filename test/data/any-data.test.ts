import { expect, test } from "vitest";
import { stemOf } from "../../client/data/question.js";
import { unorderedKey } from "../../client/data/repeats.js";
import { findLeaks, isQuiz, readAnyData, readDataset } from "../../client/entry/data.js";
import { jsonLines, pair, sampleFile } from "./samples.js";

test.each([
  ["answers that count from 0 or 1", "question,A,B,C,answer\nUp?,x,y,z,1\nDown?,x,y,z,2\n", "--answer-base"],
  ["an unknown column of answers", "question,option_a,option_b,truth\nUp?,x,y,x\n", "no answer column"],
  ["unknown columns of options", "question,left,right,answer\nUp?,x,y,x\n", "has no options"],
  ["only letters to show it", "question,left,right,truth\nUp?,x,y,B\n", 'has the column "truth"'],
  ["options in the question", 'question\n"Up?\n(A) x\n(B) y"\n', "its questions list options"],
])("a quiz with %s is an error, and never open questions", async (_, content, cause) => {
  await expect(readAnyData(sampleFile("quiz.csv", content))).rejects.toThrow(cause);
});

test("a quiz typed into a text file is an error too", async () => {
  await expect(readAnyData(sampleFile("quiz.txt", "Up?\nA. Yes\nB. No\n"))).rejects.toThrow("lines that list options");
});

test("pairs are free text even beside a label, and a quiz only where --columns says so", async () => {
  const file = sampleFile("pairs.csv", "prompt,chosen,rejected,label\nTea?,Yes,No,1\n");
  const columns = { matching: "chosen", "not-matching": "rejected" };
  expect([isQuiz(await readAnyData(file)), isQuiz(await readAnyData(file, { columns }))]).toEqual([false, true]);
});

test("a quiz's test split is held out, and a split that is not used is named", async () => {
  const splits = { train: [pair("One?"), pair("Two?")], validation: [pair("Three?")], Test: [pair("Four?")] };
  const quiz = await readDataset(sampleFile("splits.json", JSON.stringify(splits)));
  const stems = ({ items }) => items.map(({ question }) => stemOf(question));
  expect([stems(quiz), stems(quiz.test)]).toEqual([["One?", "Two?"], ["Four?"]]);
  expect(quiz.warnings).toEqual([expect.stringContaining('split "validation" are not used')]);
});

test("a quiz keeps an instruction above its input, and names a part of the prompt that it leaves out", async () => {
  const row = {
    instruction: "Pick the opposite.",
    input: "narrow",
    options: ["wide", "thin"],
    answer: "A",
    system: "Hi",
  };
  const { items, warnings } = await readDataset(sampleFile("quiz.jsonl", jsonLines([row])));
  expect(stemOf(items[0].question)).toBe("Pick the opposite.\nnarrow");
  expect(warnings).toEqual([expect.stringContaining('column "system"')]);
});

test("an item with its options swapped has the same unordered key, and is a leak", async () => {
  const rows = [
    pair("Up?"),
    { question: "Up?", options: ["No", "Yes"], answer: "B" },
    pair("Up?", "A", ["Yes", "Never"]),
  ];
  const [data, swapped, other] = await Promise.all(
    rows.map((row) => readDataset(sampleFile("a.jsonl", jsonLines([row])))),
  );
  const [key, swappedKey, otherKey] = [data, swapped, other].map(({ items }) => unorderedKey(items[0]));
  expect([swappedKey === key, otherKey === key]).toEqual([true, false]);
  expect(findLeaks(data, swapped)).toEqual([{ testRow: 1, dataRow: 1, shared: "question" }]);
});
