import { setImmediate } from "node:timers/promises";
import type { Engine, StepResult } from "../engine/step.js";
import { FairShares } from "./fair-shares.js";
import { type Generation, GenerationJob } from "./generation-job.js";
import type { Job, Lane } from "./job.js";
import { Planner } from "./planner.js";
import { Quarantine } from "./quarantine.js";
import { type Branch, ReadingJob, type Readings } from "./reading-job.js";

/** A job gave a non-finite output when it ran alone on a clean cache. */
export class NonFiniteError extends Error {
  override name = "NonFiniteError";
}

export interface Caller {
  /** Clients share the engine equally. */
  client: string;
  signal?: AbortSignal;
  oneOff?: boolean;
}

export interface StepReport {
  rows: number;
  isLate: boolean;
  reusedTokens: number;
  seconds: number;
}

interface Ticket {
  client: string;
  resolve(): void;
  reject(error: unknown): void;
}

/** The one queue in front of the engine. A step is plan, run, record. */
export class Scheduler {
  private readonly tickets = new Map<Job, Ticket>();
  private readonly quarantine = new Quarantine();
  private readonly shares: FairShares;
  private isolated: Job | undefined;
  private planner: Planner;
  private working = false;

  constructor(
    private readonly engine: Engine,
    private readonly onStep?: (report: StepReport) => void,
  ) {
    this.planner = new Planner(engine.limits);
    this.shares = new FairShares(2 * engine.limits.rows);
  }

  get usage(): { jobs: number; sequences: number; cells: number } {
    return { jobs: this.tickets.size, ...this.planner.usage };
  }

  /** Decodes the branches of one prompt, sharing rows and batches with all other jobs. */
  async submit(branches: Branch[], caller?: Caller): Promise<Readings> {
    const job = new ReadingJob(branches, this.engine.limits, caller?.oneOff);
    await this.enqueue(job, caller);
    return job;
  }

  generate(generation: Generation, caller?: Caller): Promise<void> {
    return this.enqueue(new GenerationJob(generation, this.engine.limits), caller);
  }

  private enqueue(job: Job, { client, signal }: Caller = { client: "" }): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => this.end(job)?.reject(signal.reason), { once: true });
      job.restart();
      this.tickets.set(job, { client, resolve, reject });
      if (!this.working) void this.work();
    });
  }

  private async work(): Promise<void> {
    this.working = true;
    // Lets the rest of a call's prompts join the first step.
    await setImmediate();
    while (this.tickets.size > 0) {
      let involved: Iterable<Job> = this.tickets.keys();
      try {
        const { step, lanes, reusedTokens, rows } = this.plan();
        if (lanes.length > 0) involved = lanes.map(({ job }) => job);
        const began = performance.now();
        const result = await this.engine.run(step);
        const seconds = (performance.now() - began) / 1000;
        this.onStep?.({ rows, isLate: step.entryLayer !== undefined, reusedTokens, seconds });
        this.record(lanes, result);
      } catch (error) {
        for (const job of involved) this.end(job)?.reject(error);
        this.startOver();
      }
    }
    this.planner.keepOnly(new Set());
    this.shares.clear();
    this.working = false;
  }

  private plan(): ReturnType<Planner["plan"]> & { rows: number } {
    const { suspect } = this.quarantine;
    if (suspect !== this.isolated) {
      this.isolated = suspect;
      this.startOver();
    }
    const queues = new Map<string, Job[]>();
    for (const [job, { client }] of this.tickets) {
      if (!this.quarantine.admits(job, client)) continue;
      if (!queues.get(client)?.push(job)) queues.set(client, [job]);
    }
    const clients = this.shares.order([...queues.keys()]);
    const plan = this.planner.plan(clients.map((client) => queues.get(client) as Job[]));
    const runs = plan.lanes.map(({ job }, run) => {
      return { client: this.tickets.get(job)?.client as string, rows: plan.step.runs[run].tokens.length };
    });
    this.shares.charge(runs, clients);
    return { ...plan, rows: runs.reduce((total, { rows }) => total + rows, 0) };
  }

  private record(lanes: Lane[], result: StepResult): void {
    if (result.clean) {
      lanes.forEach(({ job, branch, keeps }, run) => {
        keeps?.residuals.push(...result.kept[run]);
        const reading = result.readings[run];
        if (!branch || !reading || !this.tickets.has(job)) return;
        if (job.record(branch.index, reading)) this.end(job)?.resolve();
        // A whole text alone would hold up all the others.
        else if (job instanceof GenerationJob) this.quarantine.forget(job);
      });
      return;
    }
    for (const { job } of result.nonFiniteRuns.map((run) => lanes[run])) {
      const ticket = this.tickets.get(job);
      if (ticket && job === this.isolated) {
        this.end(job)?.reject(new NonFiniteError());
        this.quarantine.convict(ticket.client, this.tickets);
      } else if (ticket) this.quarantine.add(job);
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
