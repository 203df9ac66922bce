import type { Read, Reading, Span, SpanReading } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import type { Path } from "./path.js";

/** The output of one block from one position on, before any shift at that block. Late lanes start from it. */
export interface Entry {
  layer: number;
  from: number;
  /** Filled as the lane that keeps it is decoded. */
  residuals: Float32Array[];
}

/** Of a lane that is an answer being written. */
export interface Growth {
  /** Earlier answers have lower numbers. */
  arrival: number;
  /** How long its path may get. */
  longest: number;
  /** Once preempted, it is not preempted for a newcomer again until it is this long. */
  safeUntil: number;
}

/** A path to decode. A trunk may have no branch, and only fill the cache. */
export interface Lane {
  job: Job;
  path: Path;
  branch?: { index: number; read: Read; span?: Span };
  /** What it fills for late lanes: those of its own job if it is a trunk, or else that of a later call. */
  keeps?: Entry;
  /** Where a late lane starts. */
  entry?: Entry;
  growth?: Growth;
  /** The sequence that it has waited for, to fork from. */
  awaits?: Path;
  /** Whether it is a prefix that is decoded for later lanes to fork from, or has had one put before it. */
  stem?: "is" | "had";
}

/** The work on one prompt. */
export interface Job {
  /** The lanes that have not started, in order. */
  waiting: Lane[];
  trunk?: Lane;
  /** Its only lane, if that starts from what an earlier call kept. Such a lane may take several late steps. */
  resumed?: Lane;
  decodedTokens: number;
  cacheUse: CacheUse;
  /** Whether it writes answers. */
  grows: boolean;
  /** Queues all that is still to do, from its first token. */
  restart(): void;
  /** Takes one step's part of a span, before the branch's reading. */
  recordSpan?(branch: number, part: SpanReading): void;
  /** Returns whether the job is done. */
  record(branch: number, reading: Reading): boolean;
}
