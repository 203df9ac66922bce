import type { CacheEdit, StepLimits } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import { type Path, sharedLength } from "./path.js";

/** A path in the engine's KV cache. */
export interface Sequence {
  readonly id: number;
  readonly path: Path;
  readonly use: CacheUse;
  /** One for each position of the path, reserved up front so that a started sequence can always finish. */
  readonly cells: Cell[];
  decoded: number;
}

interface Cell {
  holders: number;
}

export interface Prefix {
  sequence?: Sequence;
  length: number;
}

// Attention spans up to the highest used cell, so keeping more would slow every step.
const KEPT_CELLS = 4096;
const KEPT_SHARE_OF_SEQUENCES = 1 / 4;
// Enough for the system text that prompts share.
const KEPT_WHEN_SPENT = 2;

/** The parent's record of the KV cache: which sequences exist, what they share, and which to evict. */
export class SequencePool {
  usedCells = 0;
  private edits: CacheEdit[] = [{ kind: "clear" }];
  private readonly freeIds: number[];
  /** Sequences that others may fork from, running or finished. */
  private readonly donors = new Map<Path, Sequence>();
  /** Finished donors, least recently used first. */
  private readonly idle = new Set<Sequence>();

  constructor(private readonly limits: StepLimits) {
    this.freeIds = Array.from({ length: limits.sequences }, (_, index) => limits.sequences - 1 - index);
  }

  /**
   * The longest prefix of at most `most` positions that is in the cache now, and the longest that will be.
   * If `known` is still there, no other sequence is looked at.
   */
  findPrefix(path: Path, most: number, known?: Path): { ready: Prefix; coming: Prefix } {
    let ready: Prefix = { length: 0 };
    let coming = ready;
    const only = known && this.donors.get(known);
    for (const sequence of only ? [only] : this.donors.values()) {
      const length = Math.min(most, sharedLength(sequence.path, path));
      const decoded = Math.min(length, sequence.decoded);
      if (decoded > ready.length && this.keepsWindow(sequence.decoded, decoded)) ready = { sequence, length: decoded };
      if (length > coming.length && this.keepsWindow(sequence.path.length, length)) coming = { sequence, length };
    }
    return { ready, coming };
  }

  /** Starts a sequence from `prefix`, or returns undefined if there is no room until others finish. */
  open(path: Path, use: CacheUse, prefix: Prefix, isDonor: boolean): Sequence | undefined {
    const donor = prefix.sequence;
    if (donor) this.touch(donor);
    const longest = path.longest ?? path.length;
    if (!this.makeRoom(longest - prefix.length, donor)) return undefined;

    const id = this.freeIds.pop() as number;
    const cells = donor?.cells.slice(0, prefix.length) ?? [];
    while (cells.length < longest) cells.push({ holders: 0 });
    for (const cell of cells) if (cell.holders++ === 0) this.usedCells++;
    if (donor) this.edits.push({ kind: "fork", from: donor.id, sequence: id, length: prefix.length });
    const sequence: Sequence = { id, path, use, cells, decoded: prefix.length };
    if (isDonor) this.donors.set(path, sequence);
    return sequence;
  }

  /** Ends a sequence's run. A whole donor stays in the cache until its room is needed. */
  close(sequence: Sequence): void {
    this.release(sequence.cells.splice(sequence.path.length));
    if (this.donors.has(sequence.path) && sequence.decoded === sequence.path.length) this.idle.add(sequence);
    else this.remove(sequence);
  }

  touch(sequence: Sequence): void {
    if (this.idle.delete(sequence)) this.idle.add(sequence);
  }

  /** Drops the finished sequences, the oldest first, until the rest are within what is worth keeping. */
  trim(isNeeded: (path: Path) => boolean, isSpent: (use: CacheUse) => boolean): void {
    const spent = [...this.idle].filter(({ use }) => isSpent(use));
    for (const sequence of spent.slice(0, -KEPT_WHEN_SPENT)) if (!isNeeded(sequence.path)) this.remove(sequence);
    const keptSequences = this.limits.sequences * KEPT_SHARE_OF_SEQUENCES;
    for (const sequence of this.idle) {
      if (this.usedCells <= KEPT_CELLS && this.idle.size <= keptSequences) return;
      if (!isNeeded(sequence.path)) this.remove(sequence);
    }
  }

  evictAll(): void {
    for (const sequence of this.idle) this.remove(sequence);
  }

  takeEdits(): CacheEdit[] {
    return this.edits.splice(0);
  }

  // llama.cpp overwrites the cells that have left a sequence's sliding window.
  private keepsWindow(decoded: number, forkAt: number): boolean {
    return this.limits.window === 0 || decoded < this.limits.window || forkAt === decoded;
  }

  private makeRoom(cells: number, spare: Sequence | undefined): boolean {
    if (this.freeIds.length === 0) return false;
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
    this.freeIds.push(sequence.id);
    this.edits.push({ kind: "remove", sequence: sequence.id });
  }
}
