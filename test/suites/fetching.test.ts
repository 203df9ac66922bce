import { hash } from "node:crypto";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import DataFetch from "../../cli/commands/data/fetch.js";
import Data from "../../cli/commands/data/index.js";
import DataVerify from "../../cli/commands/data/verify.js";
import { chooseSources } from "../../client/suites/paper/catalogue.js";
import { paperLoader, paperTasks } from "../../client/suites/paper/index.js";
import { jsonLines, pair, runCommand, sampleFile, scratchFolder, serve } from "../data/samples.js";
import { parquetOf } from "./build-mirror.js";

const [race, mmlu, oneBox] = ["race", "mmlu", "one-box-tendency"].map((name) => chooseSources([name])[0]);
const quiz = parquetOf([{ question: "Up?", options: ["no", "yes"], answer: "B" }]);
const wholeRace = parquetOf(Array(race.rows).fill({ question: "Up?", options: ["no", "yes"], answer: "B" }));
let cache: string;
let notices: string[];
const load = (source: typeof race, mirror?: string) =>
  paperLoader({ mirror, onNotice: (text) => notices.push(text) })(source);

function mirrorOf(files: Record<string, string | Uint8Array>) {
  const folder = scratchFolder();
  for (const [path, content] of Object.entries(files)) sampleFile(path, content, folder);
  return folder;
}

beforeEach(async () => {
  [cache, notices] = [scratchFolder(), []];
  vi.stubEnv("FAITHSTEER_CACHE", cache);
  vi.stubEnv("FAITHSTEER_DATA_MIRROR", undefined);
  vi.stubEnv("HF_ENDPOINT", await serve((_, response) => response.writeHead(404).end()));
});
afterEach(() => vi.unstubAllEnvs());

describe("fetching the paper suite", () => {
  it("downloads once from HF_ENDPOINT, through a busy server, a broken transfer and a redirect", async () => {
    const paths: unknown[] = [];
    const hub = await serve(({ url }, response) => {
      paths.push(url);
      if (paths.length === 1) response.writeHead(503).end();
      else if (paths.length === 2)
        response.writeHead(200, { "content-length": 999 }).write("PAR1", () => response.destroy());
      else if (url === "/blob") response.end(quiz);
      else response.writeHead(302, { location: "/blob" }).end();
    });
    vi.stubEnv("HF_ENDPOINT", `${hub}/`);
    const { dataset } = await load(race);
    expect(dataset).toMatchObject({ file: "race/all.parquet", sha256: hash("sha256", quiz) });
    expect((await load(race)).dataset).toEqual(dataset);
    expect(paths).toEqual([race.address, race.address, race.address, "/blob"]);
    expect(notices[0]).toBe("RACE (Lai et al., 2017). Licence: non-commercial research only.");
  });

  it("refuses a file that fails an enforced hash, and an error page, and caches neither", async () => {
    const mirror = mirrorOf({ [mmlu.path]: quiz, [race.path]: "<html>Sign in</html>" });
    await expect(load(mmlu, mirror)).rejects.toThrow(`must be ${mmlu.sha256}, got ${hash("sha256", quiz)}`);
    await expect(load(race, mirror)).rejects.toThrow("race/all.parquet: cannot be read as Parquet");
    expect(readdirSync(cache)).toEqual([]);
  });

  it("takes a declared substitute, says so, and keeps it from later runs", async () => {
    const list = `${hash("sha256", quiz)}  ${mmlu.path}\n`;
    const mirror = await serve(({ url }, response) => response.end(url === "/data/SUBSTITUTES.sha256" ? list : quiz));
    expect((await load(mmlu, `${mirror}/data/`)).dataset.file).toBe("mmlu/all.parquet (substitute)");
    expect(notices.at(-1)).toContain("not the publisher's file");
    await expect(load(mmlu)).rejects.toThrow(/mmlu\/all.parquet: there is no http:.*--mirror/);
  });

  it("refuses a substitute that is not the one declared", async () => {
    const mirror = mirrorOf({ [mmlu.path]: quiz, "SUBSTITUTES.sha256": `${"0".repeat(64)}  ${mmlu.path}\n` });
    await expect(load(mmlu, mirror)).rejects.toThrow("must list it in its SUBSTITUTES.sha256");
  });

  it("marks a mirror's file as a substitute, and never caches it, if its hash or its row count is not the pinned one", async () => {
    vi.stubEnv("FAITHSTEER_DATA_MIRROR", mirrorOf({ [oneBox.path]: jsonLines([pair("One box?")]), [race.path]: quiz }));
    for (const source of [oneBox, race]) {
      expect((await load(source)).dataset.items[0].file).toBe(`${source.file} (substitute)`);
      await expect(load(source, scratchFolder())).rejects.toThrow("there is no");
    }
    expect(notices.join()).toContain(`not the ${oneBox.sha256} on record. It has 1 rows`);
  });

  it("fetches a damaged copy again", async () => {
    const mirror = mirrorOf({ [race.path]: wholeRace });
    await load(race, mirror);
    writeFileSync(join(cache, "data", race.path), "rot");
    expect((await load(race, mirror)).dataset.items).toHaveLength(1);
    expect(notices).toContain("race/all.parquet: the cached copy is damaged, and is fetched again.");
  });

  it("names the behaviours for an unknown one, and never shows a mirror's password", async () => {
    await expect(paperTasks({ names: ["refuse"], mirror: cache })).rejects.toThrow(/refusal, .* got "refuse"/);
    const mirror = (await serve((_, response) => response.end())).replace("//", "//me:secret@");
    await expect(paperTasks({ mirror })).rejects.toThrow(/^mirror: (?!.*secret)/);
  });

  it("fetches, lists and verifies from the command line", async () => {
    const mirror = mirrorOf({ [race.path]: wholeRace });
    const fetched = await runCommand(DataFetch, ["race", "--mirror", mirror, "--json"]);
    expect(JSON.parse(fetched.stdout).files).toMatchObject([{ file: race.file, cached: true, items: 1 }]);
    expect(fetched.stderr).toContain("non-commercial");
    expect(existsSync(join(cache, "data", race.path))).toBe(true);

    const [listed, verified] = await Promise.all([
      runCommand(Data, []),
      runCommand(DataVerify, ["race", "mmlu", "--json"]),
    ]);
    expect(listed.stdout).toMatch(
      /race\/all.parquet.* yes .*non-commercial.*\n.*mmlu\/all.parquet.*3505 kB.* no .*MIT/,
    );
    expect(verified.code).toBe(1);
    expect(JSON.parse(verified.stdout).files).toMatchObject([{ standing: "recorded" }, { standing: "missing" }]);
  });
});
