import type { Read, Reading } from "../engine/step.js";
import type { Path } from "./path.js";

/** A path to decode. A trunk has no branch: it only fills the cache. */
export interface Lane {
  job: Job;
  path: Path;
  branch?: { index: number; read: Read };
}

/** The work on one prompt. */
export interface Job {
  /** The lanes that have not started, in order. */
  waiting: Lane[];
  trunk?: Lane;
  decodedTokens: number;
  /** Queues all that is still to do, from its first token. */
  restart(): void;
  /** Returns whether the job is done. */
  record(branch: number, reading: Reading): boolean;
}
