import { needsLogits, type Read, type Reading, type StepLimits } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import type { Job, Lane } from "./job.js";
import { planEntry } from "./late-start.js";
import type { KeyedShift, Path } from "./path.js";

/** One way to finish a prompt, and what to read at its end. */
export interface Branch {
  tokens: number[];
  /** Sorted by `from`. */
  shifts: KeyedShift[];
  read: Read;
}

export interface Readings {
  /** In the order of the branches. */
  readings: Reading[];
  decodedTokens: number;
}

/** One prompt, whose branches differ only in their steering and their last token. */
export class ReadingJob implements Job, Readings {
  waiting: Lane[] = [];
  trunk?: Lane;
  decodedTokens = 0;
  readonly readings: Reading[] = [];
  private unread: number;

  constructor(
    private readonly branches: Branch[],
    private readonly limits: StepLimits,
    readonly cacheUse: CacheUse,
  ) {
    this.unread = branches.length;
  }

  restart(): void {
    const lanes = this.branches.flatMap(({ tokens, shifts, read }, index): Lane[] => {
      if (this.readings[index]) return [];
      const depth = needsLogits(read) ? this.limits.layerCount : Math.max(...read.layers) + 1;
      return [{ job: this, path: { tokens, length: tokens.length, shifts, depth }, branch: { index, read } }];
    });
    const paths = lanes.map(({ path }) => path);
    const keeps = planEntry(lanes, this.limits);
    if (keeps) {
      // The trunk goes on to the prompt's end, so it is the unsteered branch too.
      const { tokens, length } = paths[0];
      const branch = lanes.find(({ path }) => path.tokens === tokens && path.shifts.length === 0)?.branch;
      this.trunk = { job: this, path: { tokens, length, shifts: [], depth: deepest(paths) }, branch, keeps };
    } else this.trunk = this.trunkOf(paths);
    const rest = lanes.filter(({ branch }) => branch !== this.trunk?.branch);
    this.waiting = [this.trunk ?? [], rest.filter(({ entry }) => !entry), rest.filter(({ entry }) => entry)].flat();
  }

  record(branch: number, reading: Reading): boolean {
    this.readings[branch] = reading;
    return --this.unread === 0;
  }

  private trunkOf(paths: Path[]): Lane | undefined {
    const forks = paths.map(({ shifts, length }) => Math.min(shifts[0]?.from ?? Infinity, length - 1)).filter(Boolean);
    if (forks.length < 2) return undefined;
    const { tokens } = paths[0];
    // Past a sliding window a sequence can be forked only at its end, so the trunk stops at the first fork.
    const slides = this.limits.window > 0 && tokens.length >= this.limits.window;
    const length = slides ? Math.min(...forks) : Math.max(...forks);
    return { job: this, path: { tokens, length, shifts: [], depth: deepest(paths) } };
  }
}

function deepest(paths: Path[]): number {
  return Math.max(...paths.map(({ depth }) => depth));
}
