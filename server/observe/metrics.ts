import { Counter, exponentialBuckets, Gauge, Histogram, linearBuckets, Registry } from "prom-client";
import type { CallReport } from "../access/gatekeeper.js";
import type { StepReport } from "../scheduling/scheduler.js";

/** The server's Prometheus metrics. */
export class Metrics {
  readonly registry = new Registry();
  readonly restarts = new Counter(
    this.about("engine_restarts_total", "How often the engine's process has died or stalled."),
  );
  private readonly decoded = new Counter(this.about("decoded_tokens_total", "Tokens that went through the model."));
  private readonly late = new Counter(
    this.about("late_tokens_total", "Decoded tokens that skipped the blocks below their steered one."),
  );
  private readonly reused = new Counter(this.about("cache_hit_tokens_total", "Tokens taken from the prefix cache."));
  private readonly preempted = new Counter(
    this.about("preemptions_total", "Answers that were paused to free cache cells for others."),
  );
  private readonly fill = new Histogram({
    ...this.about("batch_fill_ratio", "The tokens in each step, as a share of the most that a step can hold."),
    buckets: linearBuckets(0.125, 0.125, 8),
  });
  private readonly steps = new Histogram({
    ...this.about("step_seconds", "How long each engine step took."),
    buckets: exponentialBuckets(0.002, 2, 15),
  });
  private readonly calls = new Histogram({
    ...this.about("call_seconds", "How long each call took, by method and status."),
    labelNames: ["method", "code"],
    buckets: exponentialBuckets(0.001, 4, 11),
  });

  constructor(private readonly stepRows: number) {}

  gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({ ...this.about(name, help), collect: () => gauge.set(read()) });
  }

  countStep({ rows, isLate, reusedTokens, preemptions, seconds }: StepReport): void {
    this.decoded.inc(rows);
    if (isLate) this.late.inc(rows);
    this.reused.inc(reusedTokens);
    this.preempted.inc(preemptions);
    this.fill.observe(rows / this.stepRows);
    this.steps.observe(seconds);
  }

  countCall({ method, code, seconds }: CallReport): void {
    this.calls.observe({ method, code }, seconds);
  }

  private about(name: string, help: string): { name: string; help: string; registers: Registry[] } {
    return { name: `faithsteer_${name}`, help, registers: [this.registry] };
  }
}
