import { appendFileSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Log } from "../../client/scoring/log.js";
import { ResidualStore } from "../../client/scoring/residual-store.js";
import { loadVector, saveVector } from "../../client/vectors/files/vector-file.js";
import { floatsToBytes } from "../../proto/float32.js";
import { scratchFolder } from "../support/scratch.js";

const scratch = scratchFolder();
const EVEN = [0.5, 0.5].map(Math.log);
const entry = (prompt: string, score) => ({ prompt, text: "水\n", labels: ["A", "B"], scores: { none: score } });

const openLog = (path) => new Log(path, new ResidualStore(`${path}.bin`));

test("the log survives a torn last line, and its first value stands", () => {
  const path = scratch.path("scores.jsonl");
  const log = openLog(path);
  log.add({ key: "a", text: "水\n" }, [["labels", [-1, -2]]]);
  log.add({ key: "a" }, [
    ["labels", EVEN],
    ["mass", 0],
    ["7", floatsToBytes(Float32Array.of(1, 2))],
  ]);
  log.close();
  appendFileSync(path, '{"prompt":"b","val');
  const resumed = openLog(path);
  resumed.add({ key: "c" }, [["labels", EVEN]]);
  resumed.close();

  const again = openLog(path);
  expect(["labels", "mass", "7"].map((name) => again.get("a", name))).toEqual([[-1, -2], 0, Float32Array.of(1, 2)]);
  expect([again.has("b", "labels"), again.get("c", "labels")]).toEqual([false, EVEN]);
  again.close();
  writeFileSync(path, readFileSync(path, "utf8").replace("-2", "-3"));
  expect(() => openLog(path)).toThrow("line 2: damaged (it does not match its checksum)");
});

test("a log of version 1 goes on as version 2, with its scores", () => {
  const lines = [
    '{"format":"faithsteer-scores","version":1}',
    JSON.stringify(entry("a", { logProbs: EVEN, optionMass: 0.9 })),
  ];
  const path = scratch.write("old.jsonl", `${lines.join("\n")}\n`);
  const log = openLog(path);
  log.add({ key: "a" }, [["none answer", { text: "Hi" }]]);
  log.close();
  const again = openLog(path);
  expect(["labels", "mass", "answer"].map((name) => again.get("a", `none ${name}`))).toEqual([
    EVEN,
    0.9,
    { text: "Hi" },
  ]);
  expect(readFileSync(path, "utf8")).toMatch(/^\{"format":"faithsteer-scores","version":2\}\n/);
  again.close();
});

test("the residual store survives a torn last record", () => {
  const path = scratch.path("residuals.bin");
  const store = new ResidualStore(path);
  store.add([{ key: "a", bytes: floatsToBytes(Float32Array.of(1, 2)) }]);
  store.add([{ key: "b", bytes: floatsToBytes(Float32Array.of(3, 4)) }]);
  store.close();
  truncateSync(path, readFileSync(path).length - 3);
  const resumed = new ResidualStore(path);
  expect(resumed.has("b")).toBe(false);
  resumed.add([{ key: "b", bytes: floatsToBytes(Float32Array.of(5, 6)) }]);
  expect([...resumed.get("a"), ...resumed.get("b")]).toEqual([1, 2, 5, 6]);
  resumed.close();
});

test("a foreign or newer file is refused, and left as it is", () => {
  const foreign = scratch.write("foreign.jsonl", "my notes\nmore");
  expect(() => openLog(foreign)).toThrow("not a FaithSteer scores file");
  expect(readFileSync(foreign, "utf8")).toBe("my notes\nmore");
  const newer = scratch.write("newer.jsonl", '{"format":"faithsteer-scores","version":3}\n');
  expect(() => openLog(newer)).toThrow("version must be at most 2, got 3");
});

test("a vector file holds the whole vector, and a damaged one is named", async () => {
  const fewShot = { "10%": [Float32Array.of(4, 5, 6), Float32Array.of(7, 8, 9)] };
  const vector = { task: "拒绝", method: "caa", layer: 3, alpha: -0.2, values: Float32Array.of(1, 2, 3), fewShot };
  const path = scratch.path("deep/caa.safetensors");
  await saveVector(path, vector);
  expect(await loadVector(path)).toEqual(vector);
  await expect(loadVector(scratch.write("cut", readFileSync(path).subarray(0, -4)))).rejects.toThrow("cut short");
  await expect(
    loadVector(scratch.write("zeroed", readFileSync(path).fill(0, readFileSync(path).length - 4))),
  ).rejects.toThrow("does not match its checksum");
  await expect(loadVector(scratch.write("text", "hello"))).rejects.toThrow("not a safetensors file");
});

test.each(["[null,-0.7]", "[-0.1,-0.1]", "[0]", '"x"', `${JSON.stringify(EVEN)},"optionMass":7`])(
  "the score %s is named by file and line",
  (bad) => {
    const lines = ['{"format":"faithsteer-scores","version":1}', JSON.stringify(entry("a", { logProbs: EVEN }))];
    const path = scratch.write("bad.jsonl", `${lines.join("\n")}\n${lines[1].replace(JSON.stringify(EVEN), bad)}\n`);
    expect(() => openLog(path)).toThrow(/bad.jsonl, line 3: damaged \(\w+ must be/);
  },
);

test.each([1, 2])("zeroed bytes anywhere in residuals of version %i never come back as values", (version) => {
  const header = `{"format":"faithsteer-residuals","version":${version}}\n`;
  const path = scratch.write("whole.bin", header);
  const records = [1, 2, 3].map((n) => ({
    key: `${n}`,
    bytes: floatsToBytes(Float32Array.of(n + 0.1, n + 0.2, n + 0.3)),
  }));
  const store = new ResidualStore(path);
  store.add(records);
  store.close();
  const whole = readFileSync(path);
  for (let start = header.length; start + 4 <= whole.length; start += 4) {
    writeFileSync(path, Buffer.from(whole).fill(0, start, start + 4));
    const damaged = new ResidualStore(path);
    const lost = records.filter(({ key }) => !damaged.has(key));
    expect(lost.length).toBeGreaterThan(0);
    damaged.add(lost);
    for (const { key, bytes } of records) expect(floatsToBytes(damaged.get(key))).toEqual(bytes);
    damaged.close();
  }
});
