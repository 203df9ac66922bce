import type { Job } from "./job.js";

/** Finds whose NaN spoiled the shared cache, and keeps that client from spoiling it again and again. */
export class Quarantine {
  /** Jobs that saw a non-finite output. It may have been a neighbour's, so each runs again alone. */
  private readonly suspects = new Set<Job>();
  private readonly culprits = new Set<string>();
  /** The other clients' jobs that had to start over. The culprits wait for them. */
  private setBack = new Set<Job>();

  get suspect(): Job | undefined {
    return this.suspects.values().next().value;
  }

  add(job: Job): void {
    this.suspects.add(job);
  }

  admits(job: Job, client: string): boolean {
    if (this.suspects.size > 0) return job === this.suspect;
    if (this.setBack.size === 0) this.culprits.clear();
    return !this.culprits.has(client);
  }

  convict(client: string, queued: Map<Job, { client: string }>): void {
    this.culprits.add(client);
    this.setBack = new Set([...queued].flatMap(([job, owner]) => (this.culprits.has(owner.client) ? [] : [job])));
  }

  forget(job: Job): void {
    this.suspects.delete(job);
    this.setBack.delete(job);
  }
}
