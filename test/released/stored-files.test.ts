// Each folder here is what one release wrote, with the tiny seeded model. Add folders, and never change one.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { readConfig } from "../../cli/config/read-config.js";
import { loadMethod, loadRun, loadVector, readDataset, readTextData, run, Study, verdict } from "../../client/index.js";
import { writeTables } from "../../client/report/join/write-tables.js";
import { unjudgedVectors } from "../../client/study/check-folder.js";
import { ResidualStore } from "../../client/scoring/residual-store.js";
import { ScoreLog } from "../../client/scoring/score-log.js";
import { parseSideFile } from "../../client/translate/side-file.js";
import { norm } from "../../client/base/algebra.js";
import { readCsv } from "../report/records.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";

const HERE = fileURLToPath(new URL(".", import.meta.url));

const server = tinyServer({ precision: "f16" });

describe.for(readdirSync(HERE).filter((name) => /^\d/.test(name)))("what %s stored", (release) => {
  const scratch = scratchFolder();
  beforeAll(() => cpSync(HERE + release, scratch.path(), { recursive: true }));

  test("its results are judged alike, and join into tables", async () => {
    const { results, settings } = await loadRun(scratch.path("run"));
    // The intervals may differ: 0.1.0 gave some for four items.
    const paperFigures = ({ gates, base, steered, stress }) => ({
      ...{ gates, base, steered },
      stress: Object.entries(stress).map(([name, { acc, apc, p, base, retention }]) => ({ name, acc, apc, p, base, retention })),
    });
    expect(verdict(results, settings).map(paperFigures)).toEqual(results.map(paperFigures));
    expect(await unjudgedVectors(scratch.path("run"), await loadRun(scratch.path("run")))).toEqual({ changed: [], others: [] });
    expect((await writeTables([scratch.path("run")], scratch.path("tables"))).warnings).toEqual([]);
    const clean = readCsv(scratch.path("tables/items.csv")).filter(({ kind }) => kind === "clean");
    expect(clean.map((row) => Number(row.p_after))).toEqual(results.flatMap(({ steered }) => steered.p));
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

  test("its run resumes with no token decoded, to the same scores", async () => {
    const stored = await loadRun(scratch.path("run"));
    const data = await readDataset(scratch.path("pairs.jsonl"));
    const study = await Study.open({
      servers: [server.address],
      out: scratch.path("run"),
      tasks: [{ name: "pairs", data }],
      benchmarks: [{ name: "pairs", parts: [data] }],
      // The positions were not given, so each operation has its own.
      settings: { ...stored.settings, positions: undefined },
    });
    const again = await run(study).finally(() => study.close());
    const scores = ({ alpha, steered, stress, capability }) => [alpha, steered.p, stress.role.p, capability.deltaAcc];
    expect(again.decodedTokens).toBe(0);
    expect(again.results.map(scores)).toEqual(stored.results.map(scores));
  });

  test.runIf(existsSync(`${HERE + release}/text-run`))("its text run is judged alike, and resumes with no token decoded", async () => {
    const out = scratch.path("text-run");
    const { results, settings } = await loadRun(out);
    expect(verdict(results, settings)[0].text).toEqual(results[0].text);
    expect((await writeTables([out], scratch.path("text-tables"))).warnings).toEqual([]);
    expect((await loadVector(`${out}/vectors/preferences/caa.safetensors`)).alpha).toBe(results[0].alpha);
    const tasks = [{ name: "preferences", text: { data: await readTextData(scratch.path("preferences.jsonl")) } }];
    const study = await Study.open({ servers: [server.address], out, tasks, settings });
    const again = await run(study).finally(() => study.close());
    expect([again.decodedTokens, again.results[0].text]).toEqual([0, results[0].text]);
  });
});
