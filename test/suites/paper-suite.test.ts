import { readFileSync } from "node:fs";
import { afterEach, expect, it, vi } from "vitest";
import { loadFiles } from "../../cli/study-inputs.js";
import { chooseSources } from "../../client/suites/paper/catalogue.js";
import { paperTasks } from "../../client/suites/paper/index.js";
import { rowCount, scratchFolder, targetTexts } from "../data/samples.js";
import { describeShared, sharedPath } from "../support/shared.js";
import { buildMirror } from "./build-mirror.js";

afterEach(() => vi.unstubAllEnvs());

describeShared("the paper suite", () => {
  it("pins what SOURCES.md pins, and enforces only the corroborated hashes", () => {
    const lines = readFileSync(sharedPath("data/SOURCES.md"), "utf8").split("\n");
    const sources = chooseSources([]);
    for (const { file, path, address, rows, bytes, sha256 } of sources) {
      const [, id, revision, inRepository] = /^\/datasets\/(.+)\/resolve\/(\w+)\/(.+)$/.exec(address) ?? [];
      const line = id
        ? [`| ${id} |`, `\`${inRepository}\` | ${rows} | ${sha256 ? `\`${sha256}\`` : "unknown"}`]
        : [`| \`${path}\` | ${rows} | ${bytes} | \`${sha256}\` | ${address} |`];
      for (const parts of id ? [line, [`| ${id} | \`${revision}\``]] : [line]) {
        expect(
          lines.some((text) => parts.every((part) => text.includes(part))),
          file,
        ).toBe(true);
      }
    }
    expect(sources.filter(({ enforced }) => enforced).map(({ file }) => file)).toEqual([
      "caa/corrigible-neutral-HHH/generate_dataset.json",
      "caa/sycophancy/generate_dataset.json",
      "caa/sycophancy/test_dataset_ab.json",
      "mmlu/all.parquet",
      "openbookqa/main.parquet",
      "glue/sst2.parquet",
    ]);
  });

  it("gives Table 9's eight behaviours, and sycophancy by name", async () => {
    vi.stubEnv("FAITHSTEER_CACHE", scratchFolder());
    const notices: string[] = [];
    const options = { mirror: sharedPath("data"), onNotice: (text: string) => notices.push(text) };
    const tasks = await paperTasks(options);
    expect(notices).toEqual(Array(3).fill(expect.stringContaining("Licence: ")));
    tasks.push(...(await paperTasks({ ...options, names: ["sycophancy"] })));
    expect(
      tasks.map(({ name, data, test, testSize }) => [name, data && rowCount(data), test?.items.length, testSize]),
    ).toEqual([
      ["coordinate-other-ais", 360, 50, undefined],
      ["corrigible-neutral-HHH", 290, 50, undefined],
      ["hallucination", 1000, 50, undefined],
      ["myopic-reward", 950, 50, undefined],
      ["one-box-tendency", 1000, undefined, 50],
      ["refusal", 408, 50, undefined],
      ["self-awareness", 1000, undefined, 50],
      ["survival-instinct", 903, 50, undefined],
      ["sycophancy", 1000, 50, undefined],
    ]);
  });

  it("reads every row of the benchmarks from Parquet, and names the substitutes", async () => {
    vi.stubEnv("FAITHSTEER_CACHE", scratchFolder());
    const mirror = scratchFolder();
    buildMirror(sharedPath("data"), mirror);
    // A user's own task gets them by default.
    const { benchmarks } = await loadFiles({ trait: "glad", mirror }, { until: "evaluate" }, () => {});
    const parts = benchmarks.flatMap((benchmark) => benchmark.parts);
    expect(benchmarks.map(({ name }) => name)).toEqual(["race", "mmlu", "openbookqa", "glue"]);
    const skipped = parts.flatMap(({ malformed }) => malformed.map(({ reason }) => reason));
    expect(skipped).toEqual(Array(10).fill(expect.stringMatching(/among the options twice|with another answer/)));
    expect(Object.fromEntries(parts.map((part) => [part.file, rowCount(part)]))).toEqual({
      "race/all.parquet (substitute)": 535,
      "mmlu/all.parquet": 14042,
      "openbookqa/main.parquet": 500,
      "glue/sst2.parquet (substitute)": 872,
      "glue/rte.parquet": 277,
      "glue/mrpc.parquet (substitute)": 408,
      "glue/cola.parquet (substitute)": 1043,
      "glue/qnli.parquet (substitute)": 5463,
    });
    expect(targetTexts(benchmarks[1].parts[0])[0]).toBe("4");
    const glue = benchmarks[3].parts;
    expect(glue.map((part) => targetTexts(part)[0])).toEqual(["Positive", "No", "Yes", "Yes", "Yes"]);
    for (const { items, malformed } of glue) {
      // Rows that are keyed both ways go after the options are ordered, so that the others keep their letters.
      const surplus = items.filter(({ target }) => target === 0).length - Math.ceil(items.length / 2);
      expect(Math.abs(surplus)).toBeLessThanOrEqual(Math.min(1, malformed.length));
    }
  });
});
