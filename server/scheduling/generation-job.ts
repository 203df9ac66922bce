import { hash } from "node:crypto";
import type { Read, Reading, Sampling, StepLimits } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import type { Job, Lane } from "./job.js";
import { forksOnlyAtEnd, type KeyedShift, trunkOf } from "./path.js";

/** One sampled token of one answer. */
export interface Written extends Reading {
  token: number;
  answer: number;
  isLast: boolean;
  /** Of the whole generation, so far. */
  decodedTokens: number;
}

export interface Generation {
  tokens: number[];
  answers: { shifts: KeyedShift[]; seed: number }[];
  sampling: Omit<Sampling, "seed" | "written">;
  /** As in `Read`. */
  alternatives?: number;
  maxTokens: number;
  /** Returns whether that token ends its answer. */
  onToken(written: Written): boolean;
}

let arrivals = 0;

/** A lane for each answer, which grows by the token that was sampled at its end. */
export class GenerationJob implements Job {
  waiting: Lane[] = [];
  trunk?: Lane;
  decodedTokens = 0;
  readonly grows = true;
  private readonly unfinished = new Map<number, Lane>();

  constructor(
    private readonly generation: Generation,
    private readonly limits: StepLimits,
    readonly cacheUse: CacheUse,
  ) {
    const { tokens, answers, maxTokens } = generation;
    const { length } = tokens;
    for (const [index, { shifts }] of answers.entries()) {
      this.unfinished.set(index, {
        job: this,
        path: { tokens: [...tokens], length, shifts, depth: limits.layerCount },
        branch: { index, read: this.readFor(index, tokens) },
        growth: { arrival: arrivals++, longest: length + maxTokens - 1, safeUntil: 0 },
      });
    }
  }

  restart(): void {
    const lanes = [...this.unfinished.values()];
    const { tokens } = this.generation;
    // As a rule the first answer is the others' trunk, so that no prompt is decoded before there is room to answer it.
    const prompts = lanes.map(({ path }) => ({ ...path, tokens, length: tokens.length }));
    const path = forksOnlyAtEnd(this.limits, tokens.length) ? trunkOf(prompts, Infinity, this.limits) : undefined;
    this.trunk = path && { job: this, path };
    this.waiting = [this.trunk ?? [], lanes].flat();
  }

  record(answer: number, reading: Reading): boolean {
    const lane = this.unfinished.get(answer) as Lane;
    const { tokens, maxTokens, onToken } = this.generation;
    const token = reading.token as number;
    const count = lane.path.length + 1 - tokens.length;
    const isLast = count === maxTokens;
    if (onToken({ ...reading, token, answer, isLast, decodedTokens: this.decodedTokens }) || isLast) {
      this.unfinished.delete(answer);
    } else {
      lane.path.length = lane.path.tokens.push(token);
      lane.branch = { index: answer, read: this.readFor(answer, lane.path.tokens) };
    }
    return this.unfinished.size === 0;
  }

  /** `soFar` is the prompt and what the answer has written. */
  private readFor(answer: number, soFar: number[]): Read {
    const { tokens, sampling, alternatives, answers } = this.generation;
    const seed = hash("sha256", `${answers[answer].seed} ${soFar.length - tokens.length}`, "buffer").readInt32LE();
    const written = sampling?.penalties && soFar.slice(tokens.length);
    return { labelTokens: [], optionMass: false, layers: [], sampling: { ...sampling, seed, written }, alternatives };
  }
}
