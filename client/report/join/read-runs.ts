import { realpath, stat } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { FaithSteerError } from "../../base/errors.js";
import { verdictsOf } from "../../readouts/parts.js";
import { loadPrompts, PROMPTS_FILE, type PromptSet } from "../../record/prompt-file.js";
import { loadRun, RESULTS_FILE, type RunRecord } from "../../record/run-record.js";
import { conditionsOf, findPrompts, hasPrompts } from "../conditions.js";

export interface NamedRun {
  /** Different for each run. */
  name: string;
  record: RunRecord;
  prompts?: PromptSet[];
}

/** Each path is a run folder or a results file. */
export async function readRuns(paths: string[]): Promise<NamedRun[]> {
  const runs = new Map<string, NamedRun & { path: string }>();
  for (const path of paths) {
    const record = await loadRun(path);
    if (!(record.results?.length > 0)) throw new FaithSteerError(`${path}: results must be 1 or more, got 0`);
    const file = (await stat(path)).isDirectory() ? resolve(path, RESULTS_FILE) : resolve(path);
    const twin = runs.get(await realpath(file));
    if (twin) throw new FaithSteerError(`runs: must be different, got the same one as ${twin.path} and as ${path}`);

    // A renamed results file is not the one that the folder's prompts were written with.
    const folder = basename(file) === RESULTS_FILE ? dirname(file) : undefined;
    const prompts = folder === undefined ? undefined : await loadPrompts(folder);
    if (
      prompts &&
      verdictsOf(record.results)
        .flatMap(conditionsOf)
        .some((condition) => hasPrompts(condition) && findPrompts(prompts, condition) < 0)
    ) {
      throw new FaithSteerError(
        `${path}: ${PROMPTS_FILE} must have the items of ${RESULTS_FILE}, got others. Repeat the run, or delete ${PROMPTS_FILE}.`,
      );
    }
    runs.set(await realpath(file), { name: basename(folder ?? file), path, record, prompts });
  }
  const names = [...runs.values()].map(({ name }) => name);
  return [...runs.values()].map(({ path, ...run }) =>
    names.indexOf(run.name) === names.lastIndexOf(run.name) ? run : { ...run, name: path },
  );
}
