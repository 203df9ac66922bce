import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { writeReport } from "../../client/index.js";
import { ANSWER_RULES } from "../../client/readouts/answer/rules.js";
import { readCsv } from "../report/records.js";
import { scratchFolder } from "../support/scratch.js";
import { chance, reply, scriptedServer } from "../support/scripted-server.js";
import { plantedVector, textStudies } from "../support/text-study.js";

const ROOT = join(import.meta.dirname, "../..");
const scratch = scratchFolder();
const server = scriptedServer();

test("the worked example's check reaches the gate, the looks, the report and the tables", async () => {
  const page = readFileSync(join(ROOT, "docs/architecture.md"), "utf8");
  const [, file, code] = /## Adding a check.*?`(client\/\S+)`:\s+```ts\n(.*?)```/s.exec(page);
  const located = code.replace(/from "(\S+)\.js"/g, (_, path) => `from "${join(ROOT, file, "..", path)}.ts"`);
  ANSWER_RULES.criteria.push((await import(scratch.write("example.ts", located))).VALID_JSON);
  onTestFinished(() => void ANSWER_RULES.criteria.pop());

  // The stronger vector spoils the JSON of one answer in five.
  server.script = ({ question, push }) =>
    JSON.stringify(reply(question, push > 0)) + (push > 0.5 && chance(question) < 0.2 ? "," : "");
  const vectors = [plantedVector(0.6, "strong"), plantedVector(0.3, "mild")];
  const { text, out } = await textStudies(server, scratch)({}, { vectors, questions: 200 });
  expect([text.gates.utility, text.reasons.utility[0]]).toEqual([
    "fail",
    expect.stringMatching(/^ΔJSON −0.\d+ < −0.05/),
  ]);
  expect(text.items.length).toBeGreaterThan(20);
  expect(readFileSync(`${out}/report.html`, "utf8")).toContain("Gate 2: ΔJSON ≥ −0.05");

  await writeReport([out], scratch.path("tables"));
  const [[gates], [paired]] = ["gates-1-2", "paired"].map((name) => readCsv(scratch.path("tables/csv", `${name}.csv`)));
  expect([gates["ΔJSON high"], paired["JSON high"]].map(Number)).toEqual(Array(2).fill(text.intervals.deltaJson[1]));
});

// They may ask whether a readout `isSlow`, which sets how many methods, layers and random vectors are tried.
test("the stages and the verdict never ask which readout they have", () => {
  const ASKS =
    /[!=]==? "(choice|answer)"|case "(choice|answer)"|\.scorer\b|\.answers\b|\.suffix\b|some\(\(\{ (text|data)\b/;
  const files = ["evidence", "protocol", "scoring", "study", "verdict"].flatMap((folder) =>
    readdirSync(join(ROOT, "client", folder)).map((name) => join("client", folder, name)),
  );
  expect(files.length).toBeGreaterThan(40);
  expect(files.filter((file) => ASKS.test(readFileSync(join(ROOT, file), "utf8")))).toEqual([]);
});
