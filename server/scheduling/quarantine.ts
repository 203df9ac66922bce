import { ownerOf } from "./cache-use.js";
import type { Job } from "./job.js";

/** Finds whose NaN spoiled the shared cache, and keeps that client from spoiling it again and again. */
export class Quarantine {
  /** Jobs with the branches that saw a non-finite output. It may have been a neighbour's, so each runs again alone. */
  private readonly suspects = new Map<Job, Set<number>>();
  private readonly culprits = { clients: new Set<string>(), owners: new Set<string>() };
  /** The other owners' jobs that had to start over. The culprits wait for them. */
  private setBack = new Set<Job>();
  /** Those of them that belong to other clients. All of a culprit's client waits for these, as owners are easy to invent. */
  private setBackElsewhere = new Set<Job>();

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
    if (job.grows) this.caughtUp(job);
  }

  admits(job: Job): boolean {
    if (this.suspects.size > 0) return job === this.suspect;
    const { clients, owners } = this.culprits;
    if (this.setBack.size === 0) for (const culprits of [clients, owners]) culprits.clear();
    return this.setBackElsewhere.size > 0 ? !clients.has(job.cacheUse.client) : !owners.has(ownerOf(job.cacheUse));
  }

  convict({ cacheUse }: Job, queued: Job[]): void {
    const { clients, owners } = this.culprits;
    clients.add(cacheUse.client);
    owners.add(ownerOf(cacheUse));
    this.setBack = new Set(queued.filter((job) => !owners.has(ownerOf(job.cacheUse))));
    this.setBackElsewhere = new Set(queued.filter((job) => !clients.has(job.cacheUse.client)));
  }

  forget(job: Job): void {
    this.suspects.delete(job);
    this.caughtUp(job);
  }

  private caughtUp(job: Job): void {
    this.setBack.delete(job);
    this.setBackElsewhere.delete(job);
  }
}
