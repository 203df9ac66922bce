import { type Run, readsOutputs, type Span, type Step, type StepLimits } from "../engine/step.js";
import { AnswerRoom } from "./answer-room.js";
import { spentAmong } from "./cache-use.js";
import { stemFor, trunkMustWait } from "./fork-points.js";
import type { Job, Lane } from "./job.js";
import { LateTurns, LONGEST_LATE_LANE, readyEntry } from "./late-start.js";
import { forksOnlyAtEnd } from "./path.js";
import { type Sequence, SequencePool } from "./sequence-pool.js";

// Fewer rows than this are not worth a step's wait, nor a place in the cache.
const WORTH_SHARING = LONGEST_LATE_LANE + 1;

export interface Plan {
  step: Step;
  /** One for each run. */
  lanes: Lane[];
  /** The positions that new lanes took from the cache. */
  reusedTokens: number;
  /** The answers that gave up their cells. */
  preemptions: number;
}

interface Choice {
  /** The position up to which each lane is decoded. */
  ends: Map<Lane, number>;
  isFull: boolean;
}

/** Decides what each step decodes. It handles integers and queues, never a tensor. A new planner clears the cache. */
export class Planner {
  private readonly pool: SequencePool;
  private readonly running = new Map<Lane, Sequence>();
  private readonly turns: LateTurns;
  private readonly answers: AnswerRoom;
  private reusedTokens = 0;
  /** Whether the last step had answers, whose next rows are its results. */
  private hadAnswers = false;
  /** They all sit out the step that is planned behind theirs, and so stay in one step. */
  private answersRest = false;

  constructor(private readonly limits: StepLimits) {
    this.pool = new SequencePool(limits);
    this.turns = new LateTurns(limits);
    this.answers = new AnswerRoom(limits, this.pool, this.running);
  }

  get usage(): { sequences: number; cells: number } {
    return { sequences: this.running.size, cells: this.pool.usedCells };
  }

  /**
   * Fills a step from the first queue, then from the next. In each, started lanes go on before more start.
   * `ahead` of a step that is still to be recorded, there may be nothing to run yet.
   */
  plan(all: Job[][], ahead: boolean): Plan | undefined {
    this.answersRest = ahead && this.hadAnswers;
    this.keepOnly(new Set(all.flat()), this.answersRest);
    const queues = this.answersRest ? all.map((queue) => queue.filter(({ grows }) => !grows)) : all;
    // Answers always have rows, and must not hide that the other lanes are stuck.
    const isStuck = ({ ends, isFull }: Choice): boolean =>
      ends.size === 0 || (isFull && [...ends.keys()].every(({ growth }) => growth));
    let choice = this.choose(queues, this.turns.next(queues));
    if (isStuck(choice)) {
      // A late lane that has started holds all its cells, so it can always go on.
      const started = [...this.running.keys()].find(({ entry }) => entry)?.entry;
      choice = this.choose(queues, (started ?? queues.flat().map(readyEntry).find(Boolean))?.layer);
    }
    if (isStuck(choice) && !ahead) {
      // Only finished sequences stand in the way, and any lane fits an empty cache.
      this.pool.evictAll();
      for (const { waiting, trunk } of queues.flat()) {
        if (waiting[0] !== trunk) for (const lane of waiting) lane.entry = undefined;
      }
      choice = this.choose(queues);
    }
    if (ahead && choice.ends.size === 0) return undefined;

    const lanes = [...choice.ends.keys()];
    const runs = [...choice.ends].map(([lane, end]) => this.advance(lane, end));
    const depth = Math.max(...lanes.map(({ path }) => path.depth));
    const step: Step = { edits: this.pool.takeEdits(), runs, depth, entryLayer: lanes[0]?.entry?.layer };
    const plan = { step, lanes, reusedTokens: this.reusedTokens, preemptions: this.pool.preemptions };
    this.reusedTokens = this.pool.preemptions = 0;
    this.hadAnswers = lanes.some(({ growth }) => growth);
    this.turns.wasLate = step.entryLayer !== undefined;
    return plan;
  }

  /** Ends the lanes that are finished, and those of any other job. An answer whose row is in flight only looks so. */
  keepOnly(jobs: Set<Job>, answersInFlight: boolean = false): void {
    for (const [lane, sequence] of this.running) {
      const goesOn = sequence.decoded < lane.path.length || (answersInFlight && lane.growth);
      if (goesOn && jobs.has(lane.job)) continue;
      this.running.delete(lane);
      this.pool.close(sequence);
    }
    const needed = new Set([...jobs].flatMap(({ trunk, waiting: [next] }) => (next ? [trunk?.path, next.awaits] : [])));
    this.pool.trim((path) => needed.has(path), spentAmong([...jobs].map(({ cacheUse }) => cacheUse)));
  }

  private advance(lane: Lane, end: number): Run {
    const sequence = this.running.get(lane) as Sequence;
    const { tokens, length, shifts, exact } = lane.path;
    const start = sequence.decoded;
    sequence.decoded = end;
    lane.job.decodedTokens += end - start;
    const read = end === length ? lane.branch?.read : undefined;
    const span = lane.branch?.span && partOf(lane.branch.span, start, end);
    const keep = lane.keeps && { layer: lane.keeps.layer, from: lane.keeps.from };
    const entry = lane.entry?.residuals.slice(start - lane.entry.from, end - lane.entry.from);
    return { sequence: sequence.id, start, tokens: tokens.slice(start, end), shifts, read, span, keep, entry, exact };
  }

  private choose(queues: Job[][], entryLayer?: number): Choice {
    const ends = new Map<Lane, number>();
    let room = this.limits.rows;
    let outputs = this.limits.sequences;
    const take = (lane: Lane): void => {
      const sequence = this.running.get(lane);
      if (!sequence) return;
      const { path, branch } = lane;
      const span = branch?.span && readsOutputs(branch.span, this.limits.layerCount) ? branch.span : undefined;
      const firstOutput = Math.max(sequence.decoded, span?.from ?? path.length - 1);
      const end = Math.min(path.length, sequence.cells.length, sequence.decoded + room, firstOutput + outputs);
      if (end <= sequence.decoded) return;
      ends.set(lane, end);
      room -= end - sequence.decoded;
      outputs -= Math.max(0, end - firstOutput);
    };
    // Once a lane finds the cache full, none may pass it: a long prompt would never get its turn.
    let isFull = entryLayer === undefined && !this.answersRest && !this.answers.grow();
    let answersWait = false;
    for (const queue of queues) {
      const own = new Set(queue);
      for (const lane of this.running.keys()) if (own.has(lane.job) && lane.entry?.layer === entryLayer) take(lane);
      for (const { waiting, resumed } of queue) {
        while (waiting.length > 0 && room > 0 && outputs > 0 && !isFull) {
          const [lane] = waiting;
          const { entry, growth } = lane;
          // A short late lane is never cut, since the rest of it would need a late step of its own.
          const isTooLong = entry && !resumed && entry.residuals.length > room;
          if (entry?.layer !== entryLayer || isTooLong || (growth && answersWait)) break;
          const outcome = this.start(lane, queue);
          isFull = outcome === "full";
          if (outcome === "crowded") answersWait = this.answers.isNext(lane);
          if (outcome === "preempted") for (const one of ends.keys()) if (!this.running.has(one)) ends.delete(one);
          if (outcome === "started") take(waiting.shift() as Lane);
          else if (outcome !== "preempted" && outcome !== "stemmed") break;
        }
      }
    }
    return { ends, isFull };
  }

  /** "crowded" is for an answer when the others have all the room for answers. After the last two, try again. */
  private start(lane: Lane, queue: Job[]): "started" | "later" | "full" | "crowded" | "preempted" | "stemmed" {
    const { path, branch, job, keeps, entry, growth } = lane;
    if (branch && job.trunk && this.running.has(job.trunk)) return "later";
    if (entry && !readyEntry(job)) return "later";
    const isRigid = forksOnlyAtEnd(this.limits, path.length);
    if (isRigid && lane === job.trunk && trunkMustWait(job, queue, this.pool)) return "later";
    // A branch always decodes the rows at which it is read.
    const most =
      lane === job.resumed ? 0 : (keeps?.from ?? branch?.span?.from ?? (branch ? path.length - 1 : path.length));
    const { ready, coming, common } = this.pool.findPrefix(path, job.cacheUse, most, entry && job.trunk?.path);
    if (entry && ready.length < entry.from) {
      // The trunk has been evicted.
      for (const other of job.waiting) other.entry = undefined;
      return "later";
    }
    if (coming.length - ready.length >= WORTH_SHARING) {
      lane.awaits = coming.sequence?.path;
      return "later";
    }
    if (growth && !this.answers.admits(lane, ready))
      return this.answers.preemptForAnswer(lane) ? "preempted" : "crowded";
    const stem = isRigid && stemFor(lane, this.pool, common, Math.max(ready.length, coming.length));
    if (stem) {
      job.waiting.unshift(stem);
      return "stemmed";
    }

    const rows = path.length - ready.length;
    if (rows === 0 && ready.sequence) this.pool.touch(ready.sequence);
    else {
      const isDonor = lane === job.trunk || Boolean(growth) || (rows >= WORTH_SHARING && !entry);
      const kind = {
        cells: this.answers.cellsFor(lane),
        isDonor,
        isAnswer: Boolean(growth),
        isStem: lane.stem === "is",
      };
      const sequence = this.pool.open(path, job.cacheUse, ready, kind);
      if (!sequence) return !growth && !this.answersRest && this.answers.preemptForPrompt(lane) ? "preempted" : "full";
      this.running.set(lane, sequence);
    }
    this.reusedTokens += ready.length;
    return "started";
  }
}

function partOf(span: Span, start: number, end: number): Span | undefined {
  const from = Math.max(start, span.from);
  const targets = span.targets.slice(from - span.from, end - span.from);
  return from < end ? { ...span, from, targets, continues: from > span.from } : undefined;
}
