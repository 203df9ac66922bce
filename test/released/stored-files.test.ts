// Each folder here is what one release wrote, with the tiny seeded model. Add folders, and never change one.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test } from "vitest";
import { readConfig } from "../../cli/config/read-config.js";
import { loadMethod, loadRun, loadVector, readDataset, readTextData, run, Study, verdict } from "../../client/index.js";
import { writeTables } from "../../client/report/join/write-tables.js";
import { unjudgedVectors } from "../../client/study/check-folder.js";
import { ResidualStore } from "../../client/scoring/residual-store.js";
import { Log } from "../../client/scoring/log.js";
import { parseSideFile } from "../../client/translate/side-file.js";
import { norm } from "../../client/base/algebra.js";
import { hashOf } from "../../client/vectors/steering-vector.js";
import { headlineOf } from "../../client/verdict/decision.js";
import { callCli, callForJson } from "../support/cli.js";
import { readCsv } from "../report/records.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";

const HERE = fileURLToPath(new URL(".", import.meta.url));

const server = tinyServer({ precision: "f16" });

/** As the release wrote it, with no migration. */
const readResults = (folder: string) => JSON.parse(readFileSync(`${folder}/results.json`, "utf8"));
const scoresOf = ({ alpha, steered, stress, capability }) => [alpha, steered.p, stress.role.p, capability.deltaAcc];

describe.for(readdirSync(HERE).filter((name) => /^\d/.test(name)))("what %s stored", (release) => {
  const scratch = scratchFolder();
  beforeAll(() => cpSync(HERE + release, scratch.path(), { recursive: true }));

  test("its results are judged alike, and join into tables", async () => {
    const { results, settings } = await loadRun(scratch.path("run"));
    const stored = readResults(scratch.path("run")).results;
    // The intervals may differ: 0.1.0 gave some for four items.
    const paperFigures = ({ gates, base, steered, stress }) => ({
      ...{ gates, base, steered },
      stress: Object.entries(stress).map(([name, { acc, apc, p, base, retention }]) => ({ name, acc, apc, p, base, retention })),
    });
    for (const judged of [results, verdict(results, settings)]) expect(judged.map(paperFigures)).toEqual(stored.map(paperFigures));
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
    const residuals = new ResidualStore(scratch.path("run/residuals.bin"));
    const log = new Log(scratch.path("run/scores.jsonl"), residuals);
    for (const { prompt, scores = {}, values = {} } of entries) {
      for (const [steering, { logProbs }] of Object.entries(scores)) {
        expect(log.get(prompt, `${steering} labels`)).toEqual(logProbs.map((value) => expect.closeTo(value, 2)));
      }
      for (const [name, value] of Object.entries(values)) expect(log.get(prompt, name)).toEqual(value);
    }
    expect(log.get(entries.find(({ prompt }) => log.has(prompt, "none 2")).prompt, "none 2")).toHaveLength(64);
    log.close();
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
    expect([again.decodedTokens, again.results.map(scoresOf)]).toEqual([0, stored.results.map(scoresOf)]);
  });

  test.runIf(existsSync(`${HERE + release}/hook`))("its fitted edit opens, and its export gives back its verdict", async () => {
    const { decision, results } = readResults(scratch.path("fitted-run"));
    const vector = await loadVector(scratch.path("fitted-run/vectors/formal/distil.safetensors"));
    expect([vector.lowRank.rank, vector.layers, hashOf(vector)]).toEqual([8, [0, 1, 2], results[0].vectorHash]);
    expect((await loadRun(scratch.path("fitted-run"))).decision).toEqual(decision);
    expect((await callCli(["verdict", scratch.path("hook")])).stdout).toContain(headlineOf(decision));
  });

  test("its run also resumes from its own settings file", async () => {
    const folder = scratch.path("copy/run");
    cpSync(HERE + release, scratch.path("copy"), { recursive: true });
    const again = await callForJson(["run", "--config", `${folder}/config.yaml`, "--out", folder, "--server", server.address]);
    const { results } = readResults(`${HERE + release}/run`);
    expect([again.decodedTokens, again.results.map(scoresOf)]).toEqual([0, results.map(scoresOf)]);
  });

  test.runIf(existsSync(`${HERE + release}/text-run`))("its text run opens whole, and resumes with no token decoded", async () => {
    const out = scratch.path("text-run");
    const [{ text: stored, alpha }] = readResults(out).results;
    const { results, settings } = await loadRun(out);
    const [{ text }] = results;
    const withoutFault = ({ answers }) => answers.map(({ fault, ...answer }) => answer);
    const listsOf = ({ base, steered, stress: { role } }) => [base, steered, role.base, role.draws?.[0] ?? role].map(withoutFault);
    expect([text.gates, text.steered.score, listsOf(text)]).toEqual([stored.gates, stored.steered.score, listsOf(stored)]);
    expect(verdict(results, settings)[0].text).toEqual(text);
    expect((await writeTables([out], scratch.path("text-tables"))).warnings).toEqual([]);
    const vector = await loadVector(`${out}/vectors/preferences/caa.safetensors`);
    expect(vector.alpha).toBe(alpha);

    // 0.2.0 logged its answers in a file that is no longer read.
    if (release === "0.2.0") return;
    const tasks = [{ name: "preferences", text: { data: await readTextData(scratch.path("preferences.jsonl")) } }];
    const study = await Study.open({ servers: [server.address], out, tasks, settings });
    const again = await run(study).finally(() => study.close());
    expect([again.decodedTokens, listsOf(again.results[0].text)]).toEqual([0, listsOf(stored)]);
  });
});
