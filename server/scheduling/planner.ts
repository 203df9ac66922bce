import type { Run, Step, StepLimits } from "../engine/step.js";
import { spentAmong } from "./cache-use.js";
import type { Job, Lane } from "./job.js";
import { LateTurns, LONGEST_LATE_LANE, readyEntry } from "./late-start.js";
import { type Sequence, SequencePool } from "./sequence-pool.js";

// Fewer rows than this are not worth a step's wait, nor a place in the cache.
const WORTH_SHARING = LONGEST_LATE_LANE + 1;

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
  private readonly turns: LateTurns;
  private reusedTokens = 0;

  constructor(private readonly limits: StepLimits) {
    this.pool = new SequencePool(limits);
    this.turns = new LateTurns(limits);
  }

  get usage(): { sequences: number; cells: number } {
    return { sequences: this.running.size, cells: this.pool.usedCells };
  }

  /**
   * Fills a step from the first queue, then from the next. In each, started lanes go on before more start.
   * `ahead` of a step that is still to be recorded, there may be nothing to run yet.
   */
  plan(queues: Job[][], ahead: boolean): Plan | undefined {
    this.keepOnly(new Set(queues.flat()));
    let lanes = this.choose(queues, this.turns.next(queues[0] ?? []));
    const anyLate = (): number | undefined => queues.flat().map(readyEntry).find(Boolean)?.layer;
    if (lanes.length === 0) lanes = this.choose(queues, anyLate());
    if (lanes.length === 0) {
      if (ahead) return undefined;
      // Only finished sequences stand in the way, and any lane fits an empty cache.
      this.pool.evictAll();
      for (const { waiting } of queues.flat())
        if (!waiting[0]?.keeps) for (const lane of waiting) lane.entry = undefined;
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
      const keep = lane.keeps && { layer: lane.keeps.layer, from: lane.keeps.from };
      const entry = lane.entry?.residuals.slice(start - lane.entry.from);
      return { sequence: sequence.id, start, tokens: tokens.slice(start, end), shifts, read, keep, entry };
    });
    const depth = Math.max(...lanes.map(({ path }) => path.depth));
    const step: Step = { edits: this.pool.takeEdits(), runs, depth, entryLayer: lanes[0]?.entry?.layer };
    const { reusedTokens } = this;
    this.reusedTokens = 0;
    return { step, lanes, reusedTokens };
  }

  /** Ends the lanes that are finished, and those of any other job. */
  keepOnly(jobs: Set<Job>): void {
    for (const [lane, sequence] of this.running) {
      if (sequence.decoded < lane.path.length && jobs.has(lane.job)) continue;
      this.running.delete(lane);
      this.pool.close(sequence);
    }
    const neededTrunks = new Set([...jobs].map(({ trunk, waiting }) => waiting.length > 0 && trunk?.path));
    this.pool.trim((path) => neededTrunks.has(path), spentAmong([...jobs].map(({ cacheUse }) => cacheUse)));
  }

  private choose(queues: Job[][], entryLayer?: number): Lane[] {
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
      if (entryLayer === undefined) for (const lane of this.running.keys()) if (own.has(lane.job)) take(lane);
      for (const { waiting } of queue) {
        while (waiting.length > 0 && room > 0 && !isFull) {
          // A late lane is never cut, so none is left running for a step of the other kind.
          const { entry } = waiting[0];
          if (entry?.layer !== entryLayer || (entry && entry.residuals.length > room)) break;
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
    const { path, branch, job, keeps, entry } = lane;
    if (branch && job.trunk && this.running.has(job.trunk)) return "later";
    if (entry && !readyEntry(job)) return "later";
    // A branch always decodes its last row, which is where it is read.
    const most = keeps?.from ?? (branch ? path.length - 1 : path.length);
    const { ready, coming } = this.pool.findPrefix(path, most, entry && job.trunk?.path);
    if (entry && ready.length < entry.from) {
      // The trunk has been evicted.
      for (const other of job.waiting) other.entry = undefined;
      return "later";
    }
    if (coming.length - ready.length >= WORTH_SHARING) return "later";

    const rows = path.length - ready.length;
    if (rows === 0 && ready.sequence) this.pool.touch(ready.sequence);
    else {
      const sequence = this.pool.open(path, job.cacheUse, ready, lane === job.trunk || rows >= WORTH_SHARING);
      if (!sequence) return "full";
      this.running.set(lane, sequence);
    }
    this.reusedTokens += ready.length;
    return "started";
  }
}
