import type { CacheEdit, StepLimits } from "../engine/step.js";
import { type CacheUse, ownerOf } from "./cache-use.js";
import { forksOnlyAtEnd, type Path, sharedLength } from "./path.js";

/** A path in the engine's KV cache. */
export interface Sequence {
  readonly id: number;
  readonly path: Path;
  readonly use: CacheUse;
  /** One for each position of the path, so that a started sequence can always finish. An answer has some more. */
  readonly cells: Cell[];
  /** Whether it is an answer that is being written. */
  isAnswer: boolean;
  /** Whether it is or was one. The next turn of a conversation forks from it. */
  readonly holdsAnswer: boolean;
  readonly isStem: boolean;
  decoded: number;
}

interface Cell {
  holders: number;
  /** How many of those are answers. */
  answers: number;
}

export interface Prefix {
  sequence?: Sequence;
  length: number;
}

// ggml's attention spans up to the highest used cell, so keeping more would slow every step. Our kernels' does not.
const KEPT_CELLS = 4096;
const KEPT_SHARE_OF_SEQUENCES = 1 / 4;
// Enough for the system text that prompts share.
const KEPT_WHEN_SPENT = 2;
const KEPT_STEMS = 2;

/** The parent's record of the KV cache: which sequences exist, what they share, and which to evict. */
export class SequencePool {
  usedCells = 0;
  /** The answers that are being written, the cells that they hold, and how many gave theirs up. */
  answers = 0;
  answerCells = 0;
  preemptions = 0;
  private edits: CacheEdit[] = [{ kind: "clear" }];
  private readonly freeIds: number[];
  /** Sequences that others may fork from, running or finished. */
  private readonly donors = new Map<Path, Sequence>();
  /** Finished donors, least recently used first. */
  private readonly idle = new Set<Sequence>();

  constructor(private readonly limits: StepLimits) {
    this.freeIds = Array.from({ length: limits.sequences }, (_, index) => limits.sequences - 1 - index);
  }

  get freeSequences(): number {
    return this.freeIds.length;
  }

  get hasRoomForStem(): boolean {
    return this.freeIds.length > this.limits.sequences * KEPT_SHARE_OF_SEQUENCES;
  }

  /**
   * The longest prefix of at most `most` positions that is in the cache now, and the longest that will be. `common` also
   * counts those that cannot be forked.
   * If `known` is still there, no other sequence is looked at. Nor is another owner's, because the time or tokens saved
   * would tell the caller how another's prompt begins.
   */
  findPrefix(path: Path, use: CacheUse, most: number, known?: Path): { ready: Prefix; coming: Prefix; common: number } {
    let ready: Prefix = { length: 0 };
    let coming = ready;
    let common = 0;
    const only = known && this.donors.get(known);
    for (const sequence of only ? [only] : this.donors.values()) {
      if (ownerOf(sequence.use) !== ownerOf(use)) continue;
      const length = Math.min(most, sharedLength(sequence.path, path));
      const decoded = Math.min(length, sequence.decoded);
      if (decoded > ready.length && this.canFork(sequence.decoded, decoded)) ready = { sequence, length: decoded };
      if (length > coming.length && this.canFork(sequence.path.length, length)) coming = { sequence, length };
      common = Math.max(common, length);
    }
    return { ready, coming, common };
  }

  /** Starts a sequence from `prefix`, or returns undefined if there is no room until others finish. */
  open(
    path: Path,
    use: CacheUse,
    prefix: Prefix,
    kind: { cells: number; isDonor: boolean; isAnswer: boolean; isStem: boolean },
  ): Sequence | undefined {
    const donor = prefix.sequence;
    if (donor) this.touch(donor);
    if (this.freeIds.length === 0 || !this.makeRoom(kind.cells - prefix.length, donor)) return undefined;

    const id = this.freeIds.pop() as number;
    const { isAnswer, isStem } = kind;
    const sequence: Sequence = {
      id,
      path,
      use,
      cells: [],
      isAnswer,
      holdsAnswer: isAnswer,
      isStem,
      decoded: prefix.length,
    };
    this.hold(sequence, [...(donor?.cells.slice(0, prefix.length) ?? []), ...newCells(kind.cells - prefix.length)]);
    if (donor) this.edits.push({ kind: "fork", from: donor.id, sequence: id, length: prefix.length });
    if (kind.isDonor) this.donors.set(path, sequence);
    if (isAnswer) this.answers++;
    return sequence;
  }

  /** Returns false if there is no room until others finish. */
  extend(sequence: Sequence, cells: number): boolean {
    const hasRoom = this.makeRoom(cells, undefined);
    if (hasRoom) this.hold(sequence, newCells(cells));
    return hasRoom;
  }

  /** How many of a prefix's cells are held by answers already. */
  answerCellsIn({ sequence, length }: Prefix): number {
    const first = sequence?.cells.findIndex(({ answers }) => answers === 0) ?? 0;
    return first < 0 ? length : Math.min(first, length);
  }

  /** Ends a sequence's run. A whole donor stays in the cache until its room is needed. */
  close(sequence: Sequence): void {
    if (sequence.isAnswer) {
      for (const cell of sequence.cells) if (--cell.answers === 0) this.answerCells--;
      sequence.isAnswer = false;
      this.answers--;
    }
    this.release(sequence.cells.splice(sequence.path.length));
    if (this.donors.has(sequence.path) && sequence.decoded === sequence.path.length) this.idle.add(sequence);
    else this.remove(sequence);
  }

  touch(sequence: Sequence): void {
    if (this.idle.delete(sequence)) this.idle.add(sequence);
  }

  /** Drops the finished sequences, the oldest first, until the rest are within what is worth keeping. */
  trim(isNeeded: (path: Path) => boolean, isSpent: (use: CacheUse) => boolean): void {
    const stems = [...this.idle].filter(({ isStem }) => isStem).slice(-KEPT_STEMS);
    const drop = (sequence: Sequence): void => {
      if (!isNeeded(sequence.path) && !stems.includes(sequence)) this.remove(sequence);
    };
    const { skipsOtherCells } = this.limits;
    // Where that costs little, a conversation outlasts the one-off calls between its turns, such as a judge's.
    const mayGoOn = ({ holdsAnswer, use }: Sequence): boolean => Boolean(skipsOtherCells) && holdsAnswer && !use.oneOff;
    const spent = [...this.idle].filter((sequence) => isSpent(sequence.use) && !mayGoOn(sequence));
    for (const sequence of spent.slice(0, -KEPT_WHEN_SPENT)) drop(sequence);
    const keptSequences = (this.limits.sequences - this.answers) * KEPT_SHARE_OF_SEQUENCES;
    for (const sequence of this.idle) {
      if ((skipsOtherCells || this.usedCells <= KEPT_CELLS) && this.idle.size <= keptSequences) return;
      drop(sequence);
    }
  }

  evictAll(): void {
    for (const sequence of this.idle) this.remove(sequence);
  }

  takeEdits(): CacheEdit[] {
    return this.edits.splice(0);
  }

  private canFork(decoded: number, forkAt: number): boolean {
    return forkAt === decoded || !forksOnlyAtEnd(this.limits, decoded);
  }

  private hold(sequence: Sequence, cells: Cell[]): void {
    for (const cell of cells) {
      sequence.cells.push(cell);
      if (cell.holders++ === 0) this.usedCells++;
      if (sequence.isAnswer && cell.answers++ === 0) this.answerCells++;
    }
  }

  private makeRoom(cells: number, spare: Sequence | undefined): boolean {
    for (const sequence of this.idle) {
      if (this.usedCells + cells <= this.limits.cells) break;
      if (sequence !== spare) this.remove(sequence);
    }
    return this.usedCells + cells <= this.limits.cells;
  }

  private release(cells: Cell[]): void {
    for (const cell of cells) if (--cell.holders === 0) this.usedCells--;
  }

  private remove(sequence: Sequence): void {
    this.release(sequence.cells);
    this.donors.delete(sequence.path);
    this.idle.delete(sequence);
    // The lowest number goes out first, so that lanes which start together are neighbours.
    this.freeIds.splice(this.freeIds.findLastIndex((id) => id > sequence.id) + 1, 0, sequence.id);
    this.edits.push({ kind: "remove", sequence: sequence.id });
  }
}

function newCells(count: number): Cell[] {
  return Array.from({ length: count }, () => ({ holders: 0, answers: 0 }));
}
