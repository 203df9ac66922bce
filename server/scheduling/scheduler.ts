import { setImmediate } from "node:timers/promises";
import type { Engine, StepResult } from "../engine/step.js";
import type { CacheUse } from "./cache-use.js";
import { type Generation, GenerationJob } from "./generation-job.js";
import type { Job, Lane } from "./job.js";
import { KeptOutputs } from "./kept-outputs.js";
import { runInMicroBatches } from "./micro-batches.js";
import { OrderedCalls } from "./ordered-calls.js";
import { type Plan, Planner } from "./planner.js";
import { Quarantine } from "./quarantine.js";
import { QueueOrder } from "./queue-order.js";
import { type Branch, ReadingJob, type Readings } from "./reading-job.js";

/** A job gave a non-finite output when it ran alone on a clean cache. */
export class NonFiniteError extends Error {
  override name = "NonFiniteError";
}

export interface Caller extends CacheUse {
  signal?: AbortSignal;
}

export interface StepReport {
  rows: number;
  isLate: boolean;
  reusedTokens: number;
  preemptions: number;
  seconds: number;
}

interface Ticket {
  resolve(): void;
  reject(error: unknown): void;
}

interface SentStep extends Plan {
  planner: Planner;
  rows: number;
  sentAt: number;
  result: Promise<StepResult>;
}

/** The one queue in front of the engine. A step is plan, run, record, and the next may be planned while it runs. */
export class Scheduler {
  readonly orderedCalls = new OrderedCalls(() => this.wake());
  private readonly tickets = new Map<Job, Ticket>();
  private readonly quarantine = new Quarantine();
  private readonly order: QueueOrder;
  private readonly keptOutputs = new KeptOutputs();
  private isolated: Job | undefined;
  private planner: Planner;
  private working = false;
  private readonly sent: SentStep[] = [];
  private receivedAt = 0;

  constructor(
    private readonly engine: Engine,
    private readonly onStep?: (report: StepReport) => void,
  ) {
    this.planner = new Planner(engine.limits);
    this.order = new QueueOrder(engine.limits.rows);
  }

  get usage(): { jobs: number; sequences: number; cells: number } {
    return { jobs: this.tickets.size, ...this.planner.usage };
  }

  /** Decodes the branches of one prompt, sharing rows and batches with all other jobs. */
  async submit(branches: Branch[], { signal, ...use }: Caller = { client: "" }): Promise<Readings> {
    const { limits } = this.engine;
    const mayResume = use.resumable && limits.lateStart && branches.length === 1;
    const resumption = mayResume ? this.keptOutputs.resume(branches[0], use, limits) : undefined;
    const job = new ReadingJob(branches, limits, use, resumption);
    await this.enqueue(job, signal);
    if (!job.only) return job;
    const { keeps, entry, path } = job.only;
    if (keeps) this.keptOutputs.keep(branches[0], use, keeps);
    const decodedTokens = Math.round(job.decodedTokens * this.shareOfBlocks(path.depth, entry?.layer));
    return { readings: job.readings, spans: job.spans, decodedTokens };
  }

  generate(generation: Generation, { signal, ...use }: Caller): Promise<void> {
    return this.enqueue(new GenerationJob(generation, this.engine.limits, use), signal);
  }

  private enqueue(job: Job, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => this.end(job)?.reject(signal.reason), { once: true });
      job.restart();
      this.tickets.set(job, { resolve, reject });
      this.wake();
    });
  }

  private wake(): void {
    if (!this.working) void this.work();
  }

  private async work(): Promise<void> {
    this.working = true;
    // Lets the rest of a call's prompts join the first step.
    await setImmediate();
    this.orderedCalls.beginBurst();
    await this.orderedCalls.startDueCalls();
    while (this.tickets.size > 0 || this.sent.length > 0) {
      try {
        if (this.sent.length === 0) this.send(false);
        if (this.sent.length === 1 && this.mayPlanAhead()) this.send(true);
      } catch (error) {
        this.fail([...this.tickets.keys()], error);
      }
      await this.receive();
      await this.orderedCalls.startDueCalls();
    }
    this.planner.keepOnly(new Set());
    this.order.clear();
    this.working = false;
    if (this.orderedCalls.hasWaiting) this.wake();
  }

  private shareOfBlocks(depth: number, entryLayer: number = -1): number {
    return (depth - 1 - entryLayer) / this.engine.limits.layerCount;
  }

  /** A suspect must run alone. */
  private mayPlanAhead(): boolean {
    return Boolean(this.engine.limits.planAhead) && !this.isolated && !this.quarantine.suspect;
  }

  private send(ahead: boolean): void {
    const { suspect } = this.quarantine;
    if (suspect !== this.isolated) {
      this.isolated = suspect;
      this.startOver();
    }
    const jobs = [...this.tickets.keys()].filter((job) => this.quarantine.admits(job));
    if (ahead && jobs.length === 0) return;
    const plan = this.planner.plan(this.order.queuesOf(jobs), ahead);
    if (!plan) return;
    if (plan.lanes.length === 0) throw new Error("the planner found nothing to run");
    const runs = plan.lanes.map(({ job }, run) => ({ use: job.cacheUse, rows: plan.step.runs[run].tokens.length }));
    this.order.charge(runs, this.shareOfBlocks(plan.step.depth, plan.step.entryLayer));
    const rows = runs.reduce((total, { rows }) => total + rows, 0);
    const result = runInMicroBatches(this.engine, plan.step);
    // It may fail before its turn to be received.
    result.catch(() => {});
    this.sent.push({ ...plan, rows, result, planner: this.planner, sentAt: performance.now() });
  }

  private async receive(): Promise<void> {
    const sent = this.sent.shift();
    if (!sent) return;
    const { step, lanes, rows, reusedTokens, preemptions, planner, sentAt } = sent;
    try {
      const result = await sent.result;
      const began = Math.max(sentAt, this.receivedAt);
      this.receivedAt = performance.now();
      const seconds = (this.receivedAt - began) / 1000;
      this.onStep?.({ rows, isLate: step.entryLayer !== undefined, reusedTokens, preemptions, seconds });
      // Else the step before it failed, and its jobs have started over.
      if (planner === this.planner) this.record(lanes, result);
    } catch (error) {
      if (planner !== this.planner) return;
      this.fail(
        lanes.map(({ job }) => job),
        error,
      );
    }
  }

  private fail(jobs: Job[], error: unknown): void {
    for (const job of jobs) this.end(job)?.reject(error);
    this.startOver();
  }

  private record(lanes: Lane[], result: StepResult): void {
    if (result.clean) {
      lanes.forEach(({ job, branch, keeps }, run) => {
        keeps?.residuals.push(...result.kept[run]);
        if (!branch || !this.tickets.has(job)) return;
        const [span, reading] = [result.spans[run], result.readings[run]];
        if (span) job.recordSpan?.(branch.index, span);
        if (!reading) return;
        if (job.record(branch.index, reading)) this.end(job)?.resolve();
        else this.quarantine.clear(job, branch.index);
      });
      return;
    }
    for (const { job, branch } of result.nonFiniteRuns.map((run) => lanes[run])) {
      const ticket = this.tickets.get(job);
      if (ticket && job === this.isolated) {
        this.end(job)?.reject(new NonFiniteError());
        this.quarantine.convict(job, [...this.tickets.keys()]);
      } else if (ticket) this.quarantine.add(job, branch?.index as number);
    }
    this.startOver();
  }

  private startOver(): void {
    this.planner = new Planner(this.engine.limits);
    for (const job of this.tickets.keys()) job.restart();
  }

  private end(job: Job): Ticket | undefined {
    const ticket = this.tickets.get(job);
    this.tickets.delete(job);
    this.quarantine.forget(job);
    return ticket;
  }
}
