import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { FaithSteerError } from "../base/errors.js";
import { parseStamped, type Stamp, stamp } from "../base/format.js";
import { lockFolder } from "../base/lock-folder.js";
import { finishPublishing, isPublishing } from "../base/publish.js";
import type { ModelInfo } from "../connection/replica.js";
import type { SkippedRow } from "../data/item.js";
import type { Result } from "../evidence/result.js";
import type { Preview } from "../protocol/preview.js";
import type { Settings } from "../settings/settings.js";
import type { PublishedFigures } from "../suites/paper/published.js";
import type { Task } from "../suites/suite.js";
import type { decideRun } from "../verdict/decision.js";
import type { Exploration } from "../verdict/exploration.js";
import { migrateRun } from "./migrate.js";

/** What a run was asked to do: settings.json. */
export interface RunSetup {
  /** The version of FaithSteer that made the run. */
  release: string;
  /** The command line, if there was one. */
  command?: string;
  model: Omit<ModelInfo, "limits" | "warnings" | "protocol" | "bos" | "specialTokens" | "chatTemplate">;
  settings: Settings;
  stressorVersion: number;
  files: { file: string; sha256: string; malformed: SkippedRow[]; duplicates: SkippedRow[] }[];
  tasks: {
    name: string;
    data?: string;
    test?: string;
    instruction?: string;
    translations?: Task["translations"];
    /** The data file's rows in each split, for the first seed. A result lists its test items. */
    rows: Record<"extraction" | "calibration" | "alsoInTest", number[]>;
  }[];
}

/** What a run found: results.json, and the output of `--json`. */
export interface RunRecord extends Stamp, RunSetup {
  /** The decision on the best row, and the command to try next. */
  decision: ReturnType<typeof decideRun> & { next?: string };
  /** One for each task and method. */
  results: Result[];
  /** The same for each further seed. */
  repeats: Result[];
  /** The paper's figures for the same model, task and method, where it has them. */
  published: (PublishedFigures & { task: string; method: string })[];
  /** For `explore`: the points from which each result was picked. */
  explorations?: Exploration[];
  /** For the first run: a trait's vector on a few answers. */
  preview?: Preview;
  warnings: string[];
  decodedTokens: number;
  /** The vector files that the results are about, from the run folder. */
  vectors?: { file: string; sha256: string }[];
}

export const RESULTS_FILE = "results.json";

/** Opens a run folder's results, or a results file. */
export async function loadRun(path: string): Promise<RunRecord> {
  try {
    if (isPublishing(path, RESULTS_FILE)) {
      const lock = lockFolder(path);
      finishPublishing(path, RESULTS_FILE);
      lock.close();
    }
    const file = (await stat(path)).isDirectory() ? join(path, RESULTS_FILE) : path;
    const record = parseStamped<RunRecord>(file, "results", await readFile(file, "utf8"));
    return record.version < stamp("results").version ? migrateRun(record) : record;
  } catch (error) {
    if (error instanceof FaithSteerError) throw error;
    throw new FaithSteerError(`${path}: not a finished run (${(error as Error).message})`);
  }
}
