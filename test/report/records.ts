import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { stamp } from "../../client/base/format.js";
import { settingsSchema } from "../../client/settings/settings.js";
import { decideRun } from "../../client/verdict/decision.js";
import { verdict } from "../../client/verdict/verdict.js";
import { benchmark, evidenceOf } from "../verdict/evidence.js";

export const BASE = [0.2, 0.3, 0.4, 0.6, 0.2, 0.3, 0.4, 0.6, 0.2, 0.3, 0.4, 0.6];
export const shifted = (by: number) => BASE.map((p) => p + by);

/** Evidence of a vector that adds `gain` to every item, and loses `lost` of 20 capability items. */
export function measured(method: string, gain: number, { lost = 0, ...changes } = {}) {
  const quiz = benchmark(20, lost, 0, "quiz");
  quiz.parts[0].rows = Array.from({ length: 20 }, (_, i) => i + 1);
  return evidenceOf(BASE, shifted(gain), { method, capability: { benchmarks: [quiz] }, ...changes });
}

export function recordOf(evidence, { model = {}, settings = {}, ...changes } = {}) {
  const resolved = settingsSchema.parse(settings);
  const results = changes.results ?? verdict(evidence, resolved);
  return {
    ...stamp("results"),
    decision: results.length > 0 ? decideRun(results) : undefined,
    model: { model: "small", fingerprint: "f1", precision: "bf16", device: "CPU", ...model },
    settings: resolved,
    stressorVersion: 1,
    files: [{ file: "file", sha256: "abc", malformed: [], duplicates: [] }],
    tasks: [],
    results,
    repeats: [],
    published: [],
    warnings: [],
    decodedTokens: 0,
    ...changes,
  };
}

export function saveRun(folder: string, record) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "results.json"), JSON.stringify(record));
  return folder;
}

export const readCsv = (file: string) => parse(readFileSync(file), { bom: true, columns: true });
