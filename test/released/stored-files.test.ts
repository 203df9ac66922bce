// Each folder here is what one release wrote, with the tiny seeded model. Add folders, and never change one.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { readConfig } from "../../cli/config/read-config.js";
import { loadMethod, loadRun, loadVector, verdict } from "../../client/index.js";
import { writeTables } from "../../client/report/join/write-tables.js";
import { ResidualStore } from "../../client/store/residual-store.js";
import { ScoreLog } from "../../client/store/score-log.js";
import { parseSideFile } from "../../client/translate/side-file.js";
import { norm } from "../../client/vectors.js";
import { readCsv } from "../report/records.js";
import { scratchFolder } from "../support/scratch.js";

const HERE = fileURLToPath(new URL(".", import.meta.url));

describe.for(readdirSync(HERE).filter((name) => /^\d/.test(name)))("what %s stored", (release) => {
  const scratch = scratchFolder();
  beforeAll(() => cpSync(HERE + release, scratch.path(), { recursive: true }));

  test("its results are judged alike, and join into tables", async () => {
    const { results, settings } = await loadRun(scratch.path("run"));
    const kept = results.map(({ gates, base, steered, stress }) => ({ gates, base, steered, stress }));
    expect(verdict(results, settings)).toMatchObject(kept);
    expect((await writeTables([scratch.path("run")], scratch.path("tables"))).warnings).toEqual([]);
    const clean = readCsv(scratch.path("tables/items.csv")).filter(({ kind }) => kind === "clean");
    expect(clean.map((row) => Number(row.p_after))).toEqual(results[0].steered.p);
  });

  test("its vector, settings, export and translations open", async () => {
    const [{ layer, alpha, norm: length }] = (await loadRun(scratch.path("run"))).results;
    const vector = await loadVector(scratch.path("run/vectors/pairs/caa.safetensors"));
    expect([vector.layer, vector.alpha, norm(vector.values)]).toEqual([layer, alpha, length]);
    expect(Object.values(vector.fewShot).flat()).toHaveLength(9);
    expect(readConfig(scratch.path("run/config.yaml"))).toMatchObject({ layer, methods: ["caa"] });
    expect((await loadMethod(scratch.path("export"))).entries).toMatchObject([{ task: "pairs", layer }]);
    expect(parseSideFile("", readFileSync(scratch.path("translations.jsonl"))).size).toBe(1);
  });

  test("its logs give back every score, and a residual", () => {
    const lines = readFileSync(scratch.path("run/scores.jsonl"), "utf8").trim().split("\n").slice(1);
    const entries = lines.map((line) => JSON.parse(line));
    const log = new ScoreLog(scratch.path("run/scores.jsonl"));
    for (const { prompt, scores } of entries) {
      for (const [steering, { logProbs }] of Object.entries(scores)) {
        expect(log.get(prompt, steering).logProbs).toEqual(logProbs.map((value) => expect.closeTo(value, 2)));
      }
    }
    const residuals = new ResidualStore(scratch.path("run/residuals.bin"));
    const keys = entries.map(({ prompt }) => `${prompt} none 2`).filter((key) => residuals.has(key));
    expect(residuals.get(keys[0])).toHaveLength(64);
    for (const store of [log, residuals]) store.close();
  });
});
