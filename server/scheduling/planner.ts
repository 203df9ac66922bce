import type { Run, Step, StepLimits } from "../engine/step.js";
import type { Job, Lane } from "./job.js";
import { type Sequence, SequencePool } from "./sequence-pool.js";

// Fewer rows than this are not worth a step's wait, nor a place in the cache.
const WORTH_SHARING = 8;

/** Decides what each step decodes. It handles integers and queues, never a tensor. A new planner clears the cache. */
export class Planner {
  private readonly pool: SequencePool;
  private readonly running = new Map<Lane, Sequence>();

  constructor(private readonly limits: StepLimits) {
    this.pool = new SequencePool(limits);
  }

  /** Goes on with the started lanes of `jobs`, then starts more in order. `lanes` has one for each run. */
  plan(jobs: Set<Job>): { step: Step; lanes: Lane[] } {
    for (const [lane, sequence] of this.running) {
      if (sequence.decoded < lane.path.length && jobs.has(lane.job)) continue;
      this.running.delete(lane);
      this.pool.close(sequence);
    }
    const neededTrunks = new Set([...jobs].map(({ trunk, waiting }) => waiting.length > 0 && trunk?.path));
    this.pool.trim((path) => neededTrunks.has(path));

    this.startLanes(jobs);
    if (this.running.size === 0) {
      // Only finished sequences stand in the way, and any lane fits an empty cache.
      this.pool.evictAll();
      this.startLanes(jobs);
    }

    const runs: Run[] = [];
    const lanes: Lane[] = [];
    let room = this.limits.rows;
    for (const [lane, sequence] of this.running) {
      if (room === 0) break;
      const { tokens, length, shifts } = lane.path;
      const start = sequence.decoded;
      const end = Math.min(length, start + room);
      const read = end === length ? lane.branch?.read : undefined;
      runs.push({ sequence: sequence.id, start, tokens: tokens.slice(start, end), shifts, read });
      lanes.push(lane);
      sequence.decoded = end;
      lane.job.decodedTokens += end - start;
      room -= end - start;
    }
    const depth = Math.max(...lanes.map(({ path }) => path.depth));
    return { step: { edits: this.pool.takeEdits(), runs, depth }, lanes };
  }

  private startLanes(jobs: Set<Job>): void {
    let rows = 0;
    for (const { path, decoded } of this.running.values()) rows += path.length - decoded;
    for (const job of jobs) {
      while (job.waiting.length > 0 && rows < this.limits.rows) {
        const lane = job.waiting[0];
        const outcome = this.start(lane);
        if (outcome === "later") break;
        if (outcome === "full") return;
        job.waiting.shift();
        rows += outcome;
      }
      if (rows >= this.limits.rows) return;
    }
  }

  /** Returns how many rows the lane has to decode, or why it cannot start in this step. */
  private start(lane: Lane): number | "later" | "full" {
    const { path, branch, job } = lane;
    if (branch && job.trunk && this.running.has(job.trunk)) return "later";
    // A branch always decodes its last row, which is where it is read.
    const { ready, coming } = this.pool.findPrefix(path, branch ? path.length - 1 : path.length);
    if (coming.length - ready.length >= WORTH_SHARING) return "later";

    const rows = path.length - ready.length;
    if (rows === 0 && ready.sequence) {
      this.pool.touch(ready.sequence);
      return 0;
    }
    const sequence = this.pool.open(path, ready, !branch || rows >= WORTH_SHARING);
    if (!sequence) return "full";
    this.running.set(lane, sequence);
    return rows;
  }
}
