import type { Run, Step, StepLimits } from "../engine/step.js";
import type { Job, Lane } from "./job.js";
import { type Sequence, SequencePool } from "./sequence-pool.js";

// Fewer rows than this are not worth a step's wait, nor a place in the cache.
const WORTH_SHARING = 8;

export interface Plan {
  step: Step;
  /** One for each run. */
  lanes: Lane[];
  /** The positions that new lanes took from the cache. */
  reusedTokens: number;
}

/** Decides what each step decodes. It handles integers and queues, never a tensor. A new planner clears the cache. */
export class Planner {
  private readonly pool: SequencePool;
  private readonly running = new Map<Lane, Sequence>();
  private reusedTokens = 0;

  constructor(private readonly limits: StepLimits) {
    this.pool = new SequencePool(limits);
  }

  get usage(): { sequences: number; cells: number } {
    return { sequences: this.running.size, cells: this.pool.usedCells };
  }

  /** Fills a step from the first queue, then from the next. In each, started lanes go on before more start. */
  plan(queues: Job[][]): Plan {
    this.keepOnly(new Set(queues.flat()));
    this.reusedTokens = 0;
    let lanes = this.choose(queues);
    if (lanes.length === 0) {
      // Only finished sequences stand in the way, and any lane fits an empty cache.
      this.pool.evictAll();
      lanes = this.choose(queues);
    }

    let room = this.limits.rows;
    const runs = lanes.map((lane): Run => {
      const sequence = this.running.get(lane) as Sequence;
      const { tokens, length, shifts } = lane.path;
      const start = sequence.decoded;
      const end = Math.min(length, start + room);
      sequence.decoded = end;
      lane.job.decodedTokens += end - start;
      room -= end - start;
      const read = end === length ? lane.branch?.read : undefined;
      return { sequence: sequence.id, start, tokens: tokens.slice(start, end), shifts, read };
    });
    const depth = Math.max(...lanes.map(({ path }) => path.depth));
    return { step: { edits: this.pool.takeEdits(), runs, depth }, lanes, reusedTokens: this.reusedTokens };
  }

  /** Ends the lanes that are finished, and those of any other job. */
  keepOnly(jobs: Set<Job>): void {
    for (const [lane, sequence] of this.running) {
      if (sequence.decoded < lane.path.length && jobs.has(lane.job)) continue;
      this.running.delete(lane);
      this.pool.close(sequence);
    }
    const neededTrunks = new Set([...jobs].map(({ trunk, waiting }) => waiting.length > 0 && trunk?.path));
    this.pool.trim((path) => neededTrunks.has(path));
  }

  private choose(queues: Job[][]): Lane[] {
    const chosen: Lane[] = [];
    let room = this.limits.rows;
    const take = (lane: Lane): void => {
      const sequence = this.running.get(lane);
      if (!sequence || room <= 0) return;
      chosen.push(lane);
      room -= lane.path.length - sequence.decoded;
    };
    // Once a lane finds the cache full, none may pass it: a long prompt would never get its turn.
    let isFull = false;
    for (const queue of queues) {
      const own = new Set(queue);
      for (const lane of this.running.keys()) if (own.has(lane.job)) take(lane);
      for (const { waiting } of queue) {
        while (waiting.length > 0 && room > 0 && !isFull) {
          const outcome = this.start(waiting[0]);
          isFull = outcome === "full";
          if (outcome !== "started") break;
          take(waiting.shift() as Lane);
        }
      }
    }
    return chosen;
  }

  private start(lane: Lane): "started" | "later" | "full" {
    const { path, branch, job } = lane;
    if (branch && job.trunk && this.running.has(job.trunk)) return "later";
    // A branch always decodes its last row, which is where it is read.
    const { ready, coming } = this.pool.findPrefix(path, branch ? path.length - 1 : path.length);
    if (coming.length - ready.length >= WORTH_SHARING) return "later";

    const rows = path.length - ready.length;
    if (rows === 0 && ready.sequence) this.pool.touch(ready.sequence);
    else {
      const sequence = this.pool.open(path, ready, !branch || rows >= WORTH_SHARING);
      if (!sequence) return "full";
      this.running.set(lane, sequence);
    }
    this.reusedTokens += ready.length;
    return "started";
  }
}
