import { needsLogits, type Read, type Reading, type Span, type SpanReading, type StepLimits } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import type { Entry, Job, Lane } from "./job.js";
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
  /** Asks for no rounding to bf16. A vector is a small difference of large residuals, which magnifies their rounding. */
  exact?: boolean;
}

export interface Readings {
  /** In the order of the branches. */
  readings: Reading[];
  /** The same, for the branches that have a span. */
  spans: SpanReading[];
  decodedTokens: number;
}

/** For a job of one branch: the block's output that it starts from, and the block whose output it keeps. */
export interface Resumption {
  from?: Entry;
  keptLayer?: number;
}

/** One prompt, whose branches differ only in their steering and their last token. */
export class ReadingJob implements Job, Readings {
  waiting: Lane[] = [];
  trunk?: Lane;
  resumed?: Lane;
  /** The only lane of a job with a `Resumption`. */
  only?: Lane;
  decodedTokens = 0;
  readonly grows = false;
  readonly readings: Reading[] = [];
  readonly spans: SpanReading[] = [];
  private unread: number;

  constructor(
    private readonly branches: Branch[],
    private readonly limits: StepLimits,
    readonly cacheUse: CacheUse,
    private readonly resumption?: Resumption,
  ) {
    this.unread = branches.length;
  }

  restart(): void {
    const lanes = this.branches.flatMap(({ tokens, shifts, read, span, exact }, index): Lane[] => {
      if (this.readings[index]) return [];
      delete this.spans[index];
      const highest = Math.max(...read.layers, ...(span?.layers ?? []));
      const { needsEveryBlock, layerCount, roundsInputs } = this.limits;
      const depth = needsEveryBlock || needsLogits(read) || span?.targets.length ? layerCount : highest + 1;
      const path = { tokens, length: tokens.length, shifts, depth, exact: (exact && roundsInputs) || undefined };
      return [{ job: this, path, branch: { index, read, span } }];
    });
    if (this.resumption) {
      const { from: entry, keptLayer: layer } = this.resumption;
      this.only = { ...lanes[0], entry, keeps: layer === undefined ? undefined : { layer, from: 0, residuals: [] } };
      this.resumed = entry && this.only;
      this.waiting = [this.only];
      return;
    }
    const paths = lanes.map(({ path }) => path);
    const keeps = planEntry(lanes, this.limits);
    if (keeps) {
      // The trunk goes on to the prompt's end, so it is the unsteered branch too.
      const { tokens, length, exact } = paths[0];
      const branch = lanes.find(({ path }) => path.tokens === tokens && path.shifts.length === 0)?.branch;
      this.trunk = { job: this, path: { tokens, length, shifts: [], depth: deepest(paths), exact }, branch, keeps };
    } else {
      const path = trunkOf(paths, this.branches[0].span?.from ?? Infinity, this.limits);
      this.trunk = path && { job: this, path };
    }
    const rest = lanes.filter(({ branch }) => branch !== this.trunk?.branch);
    this.waiting = [this.trunk ?? [], rest.filter(({ entry }) => !entry), rest.filter(({ entry }) => entry)].flat();
  }

  recordSpan(branch: number, part: SpanReading): void {
    const { tokens = [], rows = [], products = [] } = this.spans[branch] ?? {};
    // The engine's sums already cover the earlier parts.
    this.spans[branch] = {
      ...part,
      tokens: [...tokens, ...part.tokens],
      rows: part.rows.map((more, layer) => [...(rows[layer] ?? []), ...more]),
      products: part.products.map((more, layer) => [...(products[layer] ?? []), ...more]),
    };
  }

  record(branch: number, reading: Reading): boolean {
    this.readings[branch] = reading;
    return --this.unread === 0;
  }
}
