import { sum } from "../base/numbers.js";
import { groupBy } from "../base/records.js";
import type { StudyEvent } from "../protocol/events.js";
import type { Pass } from "../scoring/passes.js";
import { estimateTokens } from "../scoring/passes.js";
import type { Phase } from "../scoring/plan.js";
import type { ProgressSink } from "../scoring/sender.js";

/** Counts decoded tokens against the plan. */
export class Progress implements ProgressSink {
  done = 0;
  private remaining = new Map<string, number>();
  private current: string[] = [];
  private leastTotal = 0;

  constructor(private readonly emit: (event: StudyEvent) => void) {}

  expect(phases: Phase[]): void {
    this.remaining = new Map(phases.map(({ name, tokens }) => [name, tokens]));
    this.current = [];
    this.leastTotal = 0;
  }

  /** A further look comes in many small rounds, and each of them alone would seem to be the last. */
  expectMore(tokens: number): void {
    this.leastTotal = this.done + tokens;
  }

  /** A phase that a round no longer has is over. One that needs more than the plan said gets a new estimate. */
  start(passes: Pass[], phases: string[]): void {
    for (const name of this.current) if (!phases.includes(name)) this.remaining.delete(name);
    this.current = phases;
    for (const own of groupBy(passes, ({ phase }) => [phase])) {
      const [{ phase }] = own;
      this.remaining.set(phase, Math.max(this.remaining.get(phase) ?? 0, sum(own.map(estimateTokens))));
    }
    if (passes.length > 0) this.add(passes[0].phase, 0);
  }

  add(phase: string, tokens: number): void {
    const { remaining } = this;
    this.done += tokens;
    remaining.set(phase, Math.max(0, (remaining.get(phase) ?? 0) - tokens));
    const total = Math.max(this.leastTotal, this.done + sum([...remaining.values()]));
    this.emit({ kind: "progress", phase, done: this.done, total });
  }
}
