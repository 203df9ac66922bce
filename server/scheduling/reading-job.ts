import { needsLogits, type Read, type Reading, type Span, type SpanReading, type StepLimits } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import type { Job, Lane } from "./job.js";
import { planEntry } from "./late-start.js";
import { deepest, type KeyedShift, trunkOf } from "./path.js";

/** One way to finish a prompt, and what to read at its end. */
export interface Branch {
  tokens: number[];
  /** Sorted by `from`. */
  shifts: KeyedShift[];
  read: Read;
  /** The branches of a prompt have none, or all from the same position. */
  span?: Span;
}

export interface Readings {
  /** In the order of the branches. */
  readings: Reading[];
  /** The same, for the branches that have a span. */
  spans: SpanReading[];
  decodedTokens: number;
}

/** One prompt, whose branches differ only in their steering and their last token. */
export class ReadingJob implements Job, Readings {
  waiting: Lane[] = [];
  trunk?: Lane;
  decodedTokens = 0;
  readonly grows = false;
  readonly readings: Reading[] = [];
  readonly spans: SpanReading[] = [];
  private unread: number;

  constructor(
    private readonly branches: Branch[],
    private readonly limits: StepLimits,
    readonly cacheUse: CacheUse,
  ) {
    this.unread = branches.length;
  }

  restart(): void {
    const lanes = this.branches.flatMap(({ tokens, shifts, read, span }, index): Lane[] => {
      if (this.readings[index]) return [];
      delete this.spans[index];
      const highest = Math.max(...read.layers, ...(span?.layers ?? []));
      const { needsEveryBlock, layerCount } = this.limits;
      const depth = needsEveryBlock || needsLogits(read) || span?.targets.length ? layerCount : highest + 1;
      return [{ job: this, path: { tokens, length: tokens.length, shifts, depth }, branch: { index, read, span } }];
    });
    const paths = lanes.map(({ path }) => path);
    const keeps = planEntry(lanes, this.limits);
    if (keeps) {
      // The trunk goes on to the prompt's end, so it is the unsteered branch too.
      const { tokens, length } = paths[0];
      const branch = lanes.find(({ path }) => path.tokens === tokens && path.shifts.length === 0)?.branch;
      this.trunk = { job: this, path: { tokens, length, shifts: [], depth: deepest(paths) }, branch, keeps };
    } else {
      const path = trunkOf(paths, this.branches[0].span?.from ?? Infinity, this.limits);
      this.trunk = path && { job: this, path };
    }
    const rest = lanes.filter(({ branch }) => branch !== this.trunk?.branch);
    this.waiting = [this.trunk ?? [], rest.filter(({ entry }) => !entry), rest.filter(({ entry }) => entry)].flat();
  }

  recordSpan(branch: number, part: SpanReading): void {
    const { tokens, sums, normSums } = this.spans[branch] ?? { tokens: [], sums: [], normSums: [] };
    this.spans[branch] = {
      tokens: [...tokens, ...part.tokens],
      sums: part.sums.map((row, layer) => (sums[layer] ? row.map((value, i) => value + sums[layer][i]) : row)),
      normSums: part.normSums.map((sum, layer) => sum + (normSums[layer] ?? 0)),
    };
  }

  record(branch: number, reading: Reading): boolean {
    this.readings[branch] = reading;
    return --this.unread === 0;
  }
}
