import { sum } from "../base/numbers.js";
import type { StudyEvent } from "../protocol/events.js";
import type { ProgressSink } from "../scoring/scorer.js";

/** Counts decoded tokens against the plan. */
export class Progress implements ProgressSink {
  done = 0;
  private remaining = new Map<string, number>();

  constructor(private readonly emit: (event: StudyEvent) => void) {}

  expect(phases: { name: string; tokens: number }[]): void {
    this.remaining = new Map(phases.map(({ name, tokens }) => [name, tokens]));
  }

  add(phase: string, tokens: number): void {
    const { remaining } = this;
    this.done += tokens;
    remaining.set(phase, Math.max(0, (remaining.get(phase) ?? 0) - tokens));
    this.emit({ kind: "progress", phase, done: this.done, total: this.done + sum([...remaining.values()]) });
  }

  end(phase: string): void {
    this.remaining.delete(phase);
  }
}
