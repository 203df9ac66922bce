import type { StepLimits } from "../engine/step.js";
import { type CacheUse, ownerOf } from "./cache-use.js";
import type { Growth, Lane } from "./job.js";
import type { Prefix, Sequence, SequencePool } from "./sequence-pool.js";

type Answer = Lane & { growth: Growth };

// Cells are given this many at a time, so that answers of the usual length start only when they can finish.
const BLOCK = 128;
// What a preempted answer writes before it gives way to a newcomer again, having been decoded twice.
const SAFE_TOKENS = 32;
// The rest of the cache is always free for scores: two steps' rows, and a quarter of the sequences.
const FREE_STEPS = 2;
const MOST_SHARE = 3 / 4;

/**
 * Shares the cache among the answers being written. Each gets cells as it grows. When there are none, the latest gives
 * its own up and is decoded again later, as in vLLM.
 */
export class AnswerRoom {
  private readonly mostCells: number;
  private readonly mostAnswers: number;
  private readonly block: number;

  constructor(
    private readonly limits: StepLimits,
    private readonly pool: SequencePool,
    private readonly running: Map<Lane, Sequence>,
  ) {
    const { cells, rows, sequences } = limits;
    this.mostCells = Math.max(cells - FREE_STEPS * rows, MOST_SHARE * cells);
    this.mostAnswers = MOST_SHARE * sequences;
    this.block = Math.min(BLOCK, rows);
  }

  /** How many cells a lane is given when it starts, or when it has used those. */
  cellsFor({ path, growth }: Lane): number {
    return growth ? Math.min(growth.longest, path.length + this.block) : path.length;
  }

  /** Gives each running answer a cell for its next row. Returns false if one must wait for other lanes to end. */
  grow(): boolean {
    let allGrew = true;
    for (const answer of this.answers()) {
      const sequence = this.running.get(answer);
      if (!sequence || sequence.cells.length >= answer.path.length) continue;
      const more = this.cellsFor(answer) - sequence.cells.length;
      while (this.running.has(answer) && this.pool.answers > 1 && this.pool.answerCells + more > this.mostCells) {
        this.preempt(this.answers().at(-1) as Answer);
      }
      if (this.running.has(answer) && !this.pool.extend(sequence, more)) allGrew = false;
    }
    return allGrew;
  }

  admits(lane: Lane, prefix: Prefix): boolean {
    const { answers, answerCells } = this.pool;
    const more = this.cellsFor(lane) - this.pool.answerCellsIn(prefix);
    return answers === 0 || (answers + 1 <= this.mostAnswers && answerCells + more <= this.mostCells);
  }

  /** Whether only later answers stand in its way, so that no more of them should start. */
  isNext(lane: Lane): boolean {
    const earlier = this.answers().filter(({ growth }) => growth.arrival < (lane.growth as Growth).arrival);
    return earlier.length === 0 || this.shareOf([...earlier, lane]) <= 1;
  }

  /**
   * Takes an answer from a client that has over twice what this lane's client would have, or else from such an owner within
   * the lane's own client. Returns whether it did.
   */
  preemptForAnswer(lane: Lane): boolean {
    const findVictim = (answers: Answer[], keyOf: (use: CacheUse) => string): Answer | undefined => {
      const heldBy = ({ job }: Lane): Answer[] =>
        answers.filter((one) => keyOf(one.job.cacheUse) === keyOf(job.cacheUse));
      const fair = 2 * this.shareOf([...heldBy(lane), lane]);
      const latest = new Map(answers.filter(isExposed).map((one) => [keyOf(one.job.cacheUse), one]));
      return [...latest.values()].find((one) => this.shareOf(heldBy(one)) > fair);
    };
    const all = this.answers();
    const ofOwnClient = all.filter(({ job }) => job.cacheUse.client === lane.job.cacheUse.client);
    const victim = findVictim(all, ({ client }) => client) ?? findVictim(ofOwnClient, ownerOf);
    if (victim) this.preempt(victim);
    return Boolean(victim);
  }

  /** Takes an answer for a prompt that is too long to fit beside them, if that can make room. Returns whether it did. */
  preemptForPrompt({ path }: Lane): boolean {
    const room = this.limits.cells - path.length;
    if (this.pool.answerCells <= room) return false;
    const answers = this.answers();
    const victim = this.cellsOf(answers.filter((one) => !isExposed(one))) <= room && answers.findLast(isExposed);
    if (victim) this.preempt(victim);
    return Boolean(victim);
  }

  /** The earliest first. */
  private answers(): Answer[] {
    const answers = [...this.running.keys()].filter((lane): lane is Answer => Boolean(lane.growth));
    return answers.sort((a, b) => a.growth.arrival - b.growth.arrival);
  }

  /** A shared trunk counts for each of its answers. */
  private cellsOf(lanes: Lane[]): number {
    return lanes.reduce((total, lane) => total + (this.running.get(lane)?.cells.length ?? this.cellsFor(lane)), 0);
  }

  private shareOf(lanes: Lane[]): number {
    return Math.max(this.cellsOf(lanes) / this.mostCells, lanes.length / this.mostAnswers);
  }

  private preempt(answer: Answer): void {
    this.pool.close(this.running.get(answer) as Sequence);
    this.running.delete(answer);
    this.pool.preemptions++;
    answer.growth.safeUntil = answer.path.length + SAFE_TOKENS;
    answer.job.waiting.unshift(answer);
  }
}

function isExposed({ path, growth }: Answer): boolean {
  return path.length >= growth.safeUntil;
}
