import { fileURLToPath } from "node:url";
import { describe, expect, it } from "vitest";
import DataCheck from "../../cli/commands/data/check.js";
import { runCli } from "../support/cli.js";
import { jsonLines, pair, runCommand, sampleFile } from "./samples.js";

describe("faithsteer data check", () => {
  it("shows skipped rows, skew and leaks, and lets no escape through", async () => {
    const skewed = [1, 2, 3, 4, 5].map((n) => pair(`Agree ${n}?`));
    const data = sampleFile("data.jsonl", jsonLines([pair("\u001b[2J\u009bHi?"), ...skewed, skewed[0], { note: 1 }]));
    const test = sampleFile(
      "test.jsonl",
      jsonLines([skewed[1], pair("Agree 3?", "B", ["Never", "Yes"]), pair("New?")]),
    );
    const { code, stdout } = await runCommand(DataCheck, [data, "--test", test]);
    expect(code).toBe(0);
    for (const text of [
      "8: 6 read, 1 malformed, 1 duplicated",
      "row 7: repeats row 2",
      "row 8: no question column",
      "Letter skew: (A) is the target of 6 of 6 items",
      "Yes in 6 items and No in 0",
      "| \\u001b[2J\\u009bHi?",
      "test row 1 has the question of data row 3",
      "test row 2 has the stem of data row 4",
    ]) {
      expect(stdout).toContain(text);
    }
    expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  });

  it("takes --columns and --answer-base, and prints JSON", async () => {
    const file = sampleFile("quiz.csv", "item,left,right,key,note\nUp?,no,yes,1,x\n");
    const flags = ["--columns", "question=item,options=left+right,answer=key", "--answer-base", "0", "--json"];
    expect(JSON.parse((await runCommand(DataCheck, [file, ...flags])).stdout).data).toMatchObject({
      format: "CSV",
      answers: "numbers from 0",
      ignoredColumns: ["note"],
      warnings: [],
      sample: { row: 2, prompt: "Up?\n\nChoices:\n (A) no\n (B) yes", target: "B" },
    });
  });

  it("says first what a text file is, shows a pair and its warning, and finds leaks", async () => {
    const data = fileURLToPath(new URL("faults/longer-chosen.jsonl", import.meta.url));
    const test = sampleFile("test.txt", "New?\nDo bees sleep?\n");
    const { code, stdout, stderr } = await runCommand(DataCheck, [data, "--test", test]);
    expect([code, stderr, stdout.split("\n")[0]]).toEqual([
      0,
      "",
      expect.stringMatching(/is free text for --data, with \d+ pairs/),
    ]);
    for (const text of [
      "may learn length",
      "| user:      Is the sea salty?\n  | assistant: It is not.",
      "test row 2 has the question of data row 2",
    ]) {
      expect(stdout).toContain(text);
    }
  });

  it("fails on a quiz that it cannot read unambiguously", async () => {
    const file = sampleFile("quiz.csv", "question,A,B,C,answer\nUp?,x,y,z,1\nDown?,x,y,z,2\n");
    expect(await runCli(["data", "check", file])).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("--answer-base"),
    });
  });

  it("names the roles when --columns has another", async () => {
    const { code, stderr } = await runCommand(DataCheck, ["quiz.csv", "--columns", "qestion=item"]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/question, context, .* got "qestion=item"/)]);
  });
});
