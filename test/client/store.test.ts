import { appendFileSync, readFileSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { ResidualStore } from "../../client/store/residual-store.js";
import { ScoreLog } from "../../client/store/score-log.js";
import { loadVector, saveVector } from "../../client/store/vector-file.js";
import { floatsToBytes } from "../../proto/float32.js";
import { scratchFolder } from "../support/scratch.js";

const scratch = scratchFolder();
const entry = (prompt: string, score) => ({ prompt, text: "水\n", labels: ["A", "B"], scores: { none: score } });

test("the score log survives a torn last line, and its first score stands", () => {
  const path = scratch.path("scores.jsonl");
  const log = new ScoreLog(path);
  log.add(entry("a", { logProbs: [-1, -2] }));
  log.add(entry("a", { logProbs: [-1.001, -2], optionMass: 0.9 }));
  log.close();
  appendFileSync(path, '{"prompt":"b","sco');
  const resumed = new ScoreLog(path);
  resumed.add(entry("c", { logProbs: [-3, -4] }));
  resumed.close();

  const again = new ScoreLog(path);
  expect(["a", "b", "c"].map((prompt) => again.get(prompt, "none"))).toEqual([
    { logProbs: [-1, -2], optionMass: 0.9 },
    undefined,
    { logProbs: [-3, -4] },
  ]);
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
  expect(() => new ScoreLog(foreign)).toThrow("not a FaithSteer scores file");
  expect(readFileSync(foreign, "utf8")).toBe("my notes\nmore");
  const newer = scratch.write("newer.jsonl", '{"format":"faithsteer-scores","version":2}\n');
  expect(() => new ScoreLog(newer)).toThrow("version must be 1, got 2");
});

test("a vector file holds the whole vector, and a damaged one is named", async () => {
  const fewShot = { "10%": [Float32Array.of(4, 5, 6), Float32Array.of(7, 8, 9)] };
  const vector = { task: "拒绝", method: "caa", layer: 3, alpha: -0.2, values: Float32Array.of(1, 2, 3), fewShot };
  const path = scratch.path("deep/caa.safetensors");
  await saveVector(path, vector);
  expect(await loadVector(path)).toEqual(vector);
  await expect(loadVector(scratch.write("cut", readFileSync(path).subarray(0, -4)))).rejects.toThrow("cut short");
  await expect(loadVector(scratch.write("text", "hello"))).rejects.toThrow("not a safetensors file");
});
