// What one command leaves is the next one's input, and no command changes its input.
import { copyFileSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { readConfig } from "../../cli/config/read-config.js";
import { loadVector } from "../../client/index.js";
import { callCli } from "../support/cli.js";
import { pairRows } from "../support/items.js";
import { scratchFolder } from "../support/scratch.js";
import { tinyServer } from "../support/tiny-server.js";

const scratch = scratchFolder();
const server = tinyServer();
scratch.writeLines("mine.jsonl", pairRows(30));
const cli = (...args: string[]) => callCli(args, { cwd: scratch.path() });
async function step(command: string, ...more: string[]) {
  const { code, stdout, stderr } = await cli(
    command,
    "--server",
    server.address,
    "--data=mine.jsonl",
    "--limit=4",
    "--out=run",
    "--json",
    ...more,
  );
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}
const VECTOR = "run/vectors/mine/caa.safetensors";
const QUICK = ["--stressors=none", "--controls=none", "--capability=none"];

test("the single steps leave the vector that they are given as it is, and still pass on its α*", async () => {
  await step("extract", "--methods=caa", "--layer=1");
  const extracted = readFileSync(scratch.path(VECTOR));
  const [{ alpha, file }] = (await step("calibrate", "--vector", VECTOR)).vectors;
  expect(file).toBe("run/vectors/mine/caa.calibrated.safetensors");

  const { vectors } = await step("evaluate", "--vector", VECTOR, "--alpha=0.45", ...QUICK);
  expect(readFileSync(scratch.path(VECTOR))).toEqual(extracted);
  expect((await loadVector(scratch.path(VECTOR))).alpha).toBe(alpha);
  expect((await loadVector(scratch.path("run", vectors[0].file))).alpha).toBe(0.45);

  copyFileSync(scratch.path(VECTOR), scratch.path("run", vectors[0].file));
  const swapped = await cli("verdict", "run", "--require", "gate2");
  expect(swapped).toMatchObject({ code: 1, stderr: expect.stringContaining("not the vector that was judged") });
});

test("the settings of a --server run name its model, and are held to it", async () => {
  const text = readFileSync(scratch.path("run/config.yaml"), "utf8");
  expect(parse(text)).toMatchObject({ model: "tiny", precision: expect.stringMatching(/f16/), server: server.address });
  const repeated = await cli("run", "--config=run/config.yaml", "--out=run", "--alpha=0.1");
  expect(repeated).toMatchObject({ code: 0, stderr: expect.stringContaining("config.changed.yaml") });
  expect(readFileSync(scratch.path("run/config.yaml"), "utf8")).toBe(text);

  scratch.write("run/other.yaml", text.replace("model: tiny", "model: huge"));
  expect((await cli("run", "--config=run/other.yaml")).stderr).toMatch(/is for huge in \w+, but .* has tiny/);
});

test("a settings file is read as people type it, or its fault is named with the line", () => {
  expect(readConfig(scratch.write("a.yaml", 'version: "1"\nlayer: 3'))).toMatchObject({ version: 1, layer: 3 });
  expect(readConfig(scratch.write("a.json", '// mine\n{"layer": 3,\u00a0}'))).toMatchObject({ layer: 3 });
  expect(() => readConfig(scratch.write("b.yaml", "seed: 1\nlayer:\u00a03"))).toThrow(
    "b.yaml, line 2: has a no-break space",
  );
});
