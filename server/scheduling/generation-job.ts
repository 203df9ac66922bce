import { hash } from "node:crypto";
import type { Read, Reading, Sampling, StepLimits } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import type { Job, Lane } from "./job.js";
import type { KeyedShift } from "./path.js";

export interface Generation {
  tokens: number[];
  shifts: KeyedShift[];
  sampling: Sampling;
  maxTokens: number;
  /** Returns whether that token ends the text. */
  onToken(token: number, isLast: boolean): boolean;
}

/** One lane, which grows by the token that was sampled at its end. */
export class GenerationJob implements Job {
  waiting: Lane[] = [];
  decodedTokens = 0;
  private readonly lane: Lane & { branch: { read: Read } };
  private count = 0;

  constructor(
    private readonly generation: Generation,
    { layerCount }: StepLimits,
    readonly cacheUse: CacheUse,
  ) {
    const { tokens, shifts, maxTokens } = generation;
    const { length } = tokens;
    const path = { tokens: [...tokens], length, longest: length + maxTokens - 1, shifts, depth: layerCount };
    this.lane = { job: this, path, branch: { index: 0, read: this.nextRead() } };
  }

  restart(): void {
    this.waiting = [this.lane];
  }

  record(_: number, reading: Reading): boolean {
    const token = reading.token as number;
    const isLast = ++this.count === this.generation.maxTokens;
    if (this.generation.onToken(token, isLast) || isLast) return true;
    this.lane.path.length = this.lane.path.tokens.push(token);
    this.lane.branch.read = this.nextRead();
    return false;
  }

  private nextRead(): Read {
    const { sampling } = this.generation;
    const seed = hash("sha256", `${sampling.seed} ${this.count}`, "buffer").readInt32LE();
    return { labelTokens: [], optionMass: false, layers: [], sampling: { ...sampling, seed } };
  }
}
