import type { Job } from "./job.js";

/** Finds whose NaN spoiled the shared cache, and keeps that client from spoiling it again and again. */
export class Quarantine {
  /** Jobs with the branches that saw a non-finite output. It may have been a neighbour's, so each runs again alone. */
  private readonly suspects = new Map<Job, Set<number>>();
  private readonly culprits = new Set<string>();
  /** The other clients' jobs that had to start over. The culprits wait for them. */
  private setBack = new Set<Job>();

  get suspect(): Job | undefined {
    return this.suspects.keys().next().value;
  }

  add(job: Job, branch: number): void {
    this.suspects.set(job, (this.suspects.get(job) ?? new Set<number>()).add(branch));
  }

  /** A job is free once those branches have read well: whole answers alone would hold up all the others. */
  clear(job: Job, branch: number): void {
    const branches = this.suspects.get(job);
    if (branches?.delete(branch) && branches.size === 0) this.suspects.delete(job);
    if (job.grows) this.setBack.delete(job);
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
