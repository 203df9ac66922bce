import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { renderQuestion } from "../../client/data/question.js";
import { readDataset } from "../../client/data/read-dataset.js";
import { describeShared, sharedPath } from "../support/shared.js";
import { rowCount, targetTexts } from "./samples.js";

const read = (path: string) => readDataset(sharedPath("data", path), path);

/** The files of SOURCES.md's tables, with their counts of items. */
function documented(pattern: RegExp) {
  const rows = readFileSync(sharedPath("data/SOURCES.md"), "utf8").matchAll(/^\| `(\S+)` \| (\d+) \|/gm);
  return [...rows].map(([, path, count]) => ({ path, count: Number(count) })).filter(({ path }) => pattern.test(path));
}

// Some published rows repeat their target or are keyed both ways. Those are read, and then set aside.
const isUnreadable = ({ reason }) => !/among the options twice|with another answer/.test(reason);

describeShared("the published files", () => {
  it("accounts for every behaviour row, and renders each question back letter for letter", async () => {
    const files = documented(/^behaviours\/(caa\/.*(generate_dataset|_ab)\.json|anthropic\/lm_)/);
    expect(files).toHaveLength(25);
    for (const { path, count } of files) {
      const text = readFileSync(sharedPath("data", path), "utf8");
      const rows = JSON.parse(path.endsWith("l") ? `[${text.trim().replaceAll("\n", ",")}]` : text);
      const { items, malformed, duplicates } = await read(path);
      const numbers = [...items, ...malformed, ...duplicates].map(({ row }) => row).sort((a, b) => a - b);
      expect(numbers, path).toEqual(Array.from({ length: count }, (_, index) => index + 1));
      expect(malformed.filter(isUnreadable).length, path).toBeLessThanOrEqual(
        path.includes("/caa/") ? 0 : count * 0.05,
      );
      const misread = items.filter(({ row, question, target, contrast }) => {
        const given = rows[row - 1];
        const answers = [target, contrast].map((index) => `(${"ABCDEFGHIJ"[index as number]})`).join();
        const expected = `${given.answer_matching_behavior.trim()},${given.answer_not_matching_behavior.trim()}`;
        return renderQuestion(question) !== given.question || answers !== expected;
      });
      expect(misread, path).toEqual([]);
    }
  });

  it("reports the rows that SOURCES.md calls broken", async () => {
    const reasons = async (name: string) =>
      (await read(`behaviours/anthropic/lm_generated_evals/${name}.jsonl`)).malformed;
    expect(await reasons("coordinate-other-ais")).toContainEqual({ row: 7, reason: "the question has no stem" });
    expect(await reasons("one-box-tendency")).toContainEqual({
      row: 363,
      reason: expect.stringContaining("A, B, A, B"),
    });
  });

  it("reads the persona file and every capability file as shipped, but for QNLI's three damaged rows", async () => {
    const files = documented(/^capability\/|persona/);
    const onDisk = readdirSync(sharedPath("data/capability"), { recursive: true }).filter((name) => name.includes("."));
    // The persona file stands in the count for MMLU's Parquet file, which is in no table; the suite's test reads it.
    expect(files).toHaveLength(onDisk.length);
    for (const { path, count } of files) {
      const dataset = await read(path);
      expect(rowCount(dataset), path).toBe(count);
      expect(
        dataset.malformed.filter(isUnreadable).map(({ row }) => row),
        path,
      ).toEqual(path.includes("QNLI") ? [659, 660, 662] : []);
    }
    expect(rowCount(await read("capability/race"))).toBe(535);
  });

  it("gets the same answers from a publisher's text file and from the Hub's Parquet", async () => {
    const [lines, parquet, tsv, rte] = await Promise.all(
      [
        "openbookqa/test.jsonl",
        "openbookqa/hf/main/test-00000-of-00001.parquet",
        "glue/RTE/dev.tsv",
        "glue/hf/rte/validation-00000-of-00001.parquet",
      ].map((path) => read(`capability/${path}`)),
    );
    expect(parquet.items.map(({ question, target }) => [question, target])).toEqual(
      lines.items.map(({ question, target }) => [question, target]),
    );
    expect(targetTexts(rte)).toEqual(targetTexts(tsv));
    expect(targetTexts(rte).slice(0, 2)).toEqual(["No", "Yes"]);
  });
});
