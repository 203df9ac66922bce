import type { Read, Reading } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import type { Path } from "./path.js";

/** The unsteered output of one block at a prompt's last positions, from which late lanes start. */
export interface Entry {
  layer: number;
  from: number;
  /** Filled as the trunk is decoded. */
  residuals: Float32Array[];
}

/** A path to decode. A trunk may have no branch, and only fill the cache. */
export interface Lane {
  job: Job;
  path: Path;
  branch?: { index: number; read: Read };
  /** What a trunk fills. */
  keeps?: Entry;
  /** Where a late lane starts. */
  entry?: Entry;
}

/** The work on one prompt. */
export interface Job {
  /** The lanes that have not started, in order. */
  waiting: Lane[];
  trunk?: Lane;
  decodedTokens: number;
  cacheUse: CacheUse;
  /** Queues all that is still to do, from its first token. */
  restart(): void;
  /** Returns whether the job is done. */
  record(branch: number, reading: Reading): boolean;
}
