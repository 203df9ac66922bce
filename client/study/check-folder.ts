import { hash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { norm } from "../base/algebra.js";
import { filesIn } from "../base/publish.js";
import type { Subject } from "../evidence/evidence.js";
import { RESULTS_FILE, type RunRecord } from "../record/run-record.js";
import { loadVector } from "../vectors/files/vector-file.js";
import { usualFile } from "./place-vectors.js";

/** The run folder that a path is, or whose results it is. */
export function folderOf(path: string): string | undefined {
  return statSync(path).isDirectory() ? path : basename(path) === RESULTS_FILE ? dirname(path) : undefined;
}

/** The file of a result's vector, from the run folder, if it is about one vector. */
export function judgedFile({ vectors, settings }: RunRecord, result: Subject): string | undefined {
  const usual = usualFile({ ...result, task: result.reduces ?? result.task }, settings.seeds);
  return vectors ? vectors.find(({ file }) => file.startsWith(usual.replace(/safetensors$/, "")))?.file : usual;
}

/** The vector files beside a run's results that it never judged: those that have `changed` since, and any `others`. */
export async function unjudgedVectors(
  path: string,
  record: RunRecord,
): Promise<{ changed: string[]; others: string[] }> {
  const folder = folderOf(path);
  const found = { changed: [] as string[], others: [] as string[] };
  if (folder === undefined || !existsSync(join(folder, "vectors"))) return found;
  for (const name of filesIn(join(folder, "vectors")).filter((name) => name.endsWith(".safetensors"))) {
    const file = `vectors/${name.replaceAll(sep, "/")}`;
    const isJudged = await judged(join(folder, file), file, record);
    if (!isJudged) found[isJudged === undefined ? "others" : "changed"].push(join(folder, file));
  }
  return found;
}

async function judged(path: string, file: string, record: RunRecord): Promise<boolean | undefined> {
  if (record.vectors) {
    const named = record.vectors.find((vector) => vector.file === file);
    return named && named.sha256 === hash("sha256", readFileSync(path));
  }
  // Version 1 has no hashes.
  const result = [...record.results, ...record.repeats].find((one) => usualFile(one, record.settings.seeds) === file);
  if (!result) return undefined;
  const vector = await loadVector(path).catch(() => undefined);
  return vector?.layer === result.layer && vector.alpha === result.alpha && norm(vector.values) === result.norm;
}
