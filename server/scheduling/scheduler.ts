import { setImmediate } from "node:timers/promises";
import type { Engine } from "../engine/step.js";
import { type Branch, Job, type JobResult } from "./job.js";
import { Planner } from "./planner.js";

/** A job gave a non-finite output when it ran alone on a clean cache. */
export class NonFiniteError extends Error {
  override name = "NonFiniteError";
}

/** The one queue in front of the engine. A step is plan, run, record. */
export class Scheduler {
  private readonly jobs = new Set<Job>();
  /** Jobs that saw a non-finite output. It may have been a neighbour's, so each runs again alone. */
  private readonly suspects = new Set<Job>();
  private isolated: Job | undefined;
  private planner: Planner;
  private working = false;

  constructor(private readonly engine: Engine) {
    this.planner = new Planner(engine.limits);
  }

  /** Decodes the branches of one prompt, sharing rows and batches with all other jobs. */
  submit(branches: Branch[], signal?: AbortSignal): Promise<JobResult> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const job = new Job(branches, this.engine.limits, { resolve, reject });
      signal?.addEventListener("abort", () => this.fail(job, signal.reason), { once: true });
      this.jobs.add(job);
      if (!this.working) void this.work();
    });
  }

  private async work(): Promise<void> {
    this.working = true;
    // Lets the rest of a call's prompts join the first step.
    await setImmediate();
    while (this.jobs.size > 0) {
      try {
        await this.step();
      } catch (error) {
        for (const job of this.jobs) this.fail(job, error);
        this.startOver();
      }
    }
    this.working = false;
  }

  private async step(): Promise<void> {
    const [suspect] = this.suspects;
    if (suspect !== this.isolated) {
      this.isolated = suspect;
      this.startOver();
    }
    const { step, lanes } = this.planner.plan(suspect ? new Set([suspect]) : this.jobs);
    const result = await this.engine.run(step);

    if (result.clean) {
      lanes.forEach(({ job, branch }, run) => {
        const reading = result.readings[run];
        if (branch && reading && job.record(branch.index, reading)) this.forget(job);
      });
      return;
    }
    for (const run of result.nonFiniteRuns) {
      const { job } = lanes[run];
      if (job === suspect) this.fail(job, new NonFiniteError());
      else if (this.jobs.has(job)) this.suspects.add(job);
    }
    this.startOver();
  }

  private startOver(): void {
    this.planner = new Planner(this.engine.limits);
    for (const job of this.jobs) job.restart();
  }

  private fail(job: Job, error: unknown): void {
    this.forget(job);
    job.settle.reject(error);
  }

  private forget(job: Job): void {
    this.jobs.delete(job);
    this.suspects.delete(job);
  }
}
