import { describe, expect, test } from "vitest";
import { readChecks, readConditionData } from "../../client/entry/data.js";
import { jsonLines, sampleFile } from "./samples.js";

const rowsFile = (rows: unknown[]) => sampleFile("rows.jsonl", jsonLines(rows));

describe("checked tasks", () => {
  const schema = { type: "object", required: ["a"], properties: { a: { type: "string", format: "date" } } };
  const good = '{"a": "2020-01-02"}';
  test.each([
    [{ answer: "New York" }, ["new\nyork.", "**NEW YORK**"], ["New Yorker", "York"]],
    [{ answer: 5 }, ["5.", "x=5", "$5.00", "9-5", "4,5", "答案是5个"], ["15", "2.5", "5.1", "5,000", "-5", "5th"]],
    [{ answer: "500" }, ["500, then"], ["1,500"]],
    [{ answer: "C++" }, ["Use c++!"], ["C"]],
    [{ answer: "北京" }, ["是北京。"], ["南京"]],
    [{ pattern: "^\\p{Lu}+$" }, [" ÉTÉ\n"], ["été", ""]],
    [{ schema }, [good, `\`\`\`json\n${good}\n\`\`\`\n`], ["{}", '{"a": "soon"}', "{a: 1}", `Here: ${good}`]],
    [{ schema: { $schema: "http://json-schema.org/draft-07/schema#", items: [{ const: 1 }] } }, ["[1]"], ["[2]"]],
  ])("%j", async (row, passing, failing) => {
    const { checks } = await readChecks(rowsFile([{ prompt: "Go", ...row }]));
    expect([...passing, ...failing].filter(checks[0].passes)).toEqual(passing);
  });

  test("are read from a table, and a row with no check or with two is listed", async () => {
    const csv = 'Task;Kind;Answer;Schema\nSum?;maths;4;\nList?;;;"{""type"": ""array""}"\nNone?;;;\nBoth?;;4;{}\n';
    const { checks, malformed } = await readChecks(sampleFile("checks.csv", csv), { columns: { question: "task" } });
    expect(checks.map(({ ask, kind, row, passes }) => [ask.user, kind, row, passes("[]")])).toEqual([
      ["Sum?", "maths", 2, false],
      ["List?", undefined, 3, true],
    ]);
    expect(malformed.map(({ reason }) => reason.split("got ")[1])).toEqual(["none", "answer and schema"]);
  });

  test.each([{ pattern: "(" }, { schema: { requird: ["a"] } }, { schema: "{" }])(
    "%j names its file and row",
    async (row) => {
      const file = rowsFile([
        { prompt: "Fine", answer: "x" },
        { prompt: "Go", ...row },
      ]);
      await expect(readChecks(file)).rejects.toThrow(`${file}, row 2: ${Object.keys(row)[0]}: `);
    },
  );
});

describe("prompts for --when", () => {
  test("may be conversations, and a prompt that is marked both ways is dropped", async () => {
    const messages = ["Hi", "Hello", "Refund?"].map((content, at) => ({
      role: at % 2 ? "assistant" : "user",
      content,
    }));
    const others = [
      ["Rain?", "FALSE"],
      ["Both?", 1],
      ["Both?", "no"],
      ["Odd?", "maybe"],
    ];
    const rows = [{ messages, steer: true }, ...others.map(([prompt, Steer]) => ({ prompt, Steer }))];
    const { examples, malformed } = await readConditionData(rowsFile(rows));
    expect(examples.map(({ ask, steer }) => [ask.history?.length, ask.user, steer])).toEqual([
      [2, "Refund?", true],
      [undefined, "Rain?", false],
    ]);
    expect(malformed.map(({ row }) => row)).toEqual([3, 4, 5]);
  });

  test("must have both kinds", async () => {
    await expect(readConditionData(sampleFile("when.csv", "prompt,steer\nHi,true\n"))).rejects.toThrow(
      "no row has steer false",
    );
  });
});
