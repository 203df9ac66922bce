import { type CacheUse, ownerOf } from "./cache-use.js";
import { FairShares } from "./fair-shares.js";
import type { Job } from "./job.js";

/** Shares the engine equally between clients, and each client's part equally between its owners. */
export class QueueOrder {
  private readonly clients: FairShares;
  private readonly owners = new Map<string, FairShares>();
  /** The jobs that the step is being planned for, by client and then by owner. */
  private waiting = new Map<string, Map<string, Job[]>>();

  constructor(private readonly stepRows: number) {
    this.clients = new FairShares(2 * stepRows);
  }

  /** One queue for each owner, starting with the least served owner of the least served client. */
  queuesOf(jobs: Job[]): Job[][] {
    this.waiting = new Map();
    for (const job of jobs) {
      const [client, owner] = [job.cacheUse.client, ownerOf(job.cacheUse)];
      const queues = this.waiting.get(client) ?? new Map<string, Job[]>();
      this.waiting.set(client, queues);
      if (!queues.get(owner)?.push(job)) queues.set(owner, [job]);
    }
    for (const client of this.owners.keys()) if (!this.waiting.has(client)) this.owners.delete(client);
    return this.clients.order([...this.waiting.keys()]).flatMap((client) => {
      const queues = this.waiting.get(client) as Map<string, Job[]>;
      const shares = this.owners.get(client) ?? new FairShares(2 * this.stepRows);
      this.owners.set(client, shares);
      return shares.order([...queues.keys()]).map((owner) => queues.get(owner) as Job[]);
    });
  }

  /** Counts the rows of the step that was planned from the last `queuesOf`, by the share of the blocks that it runs. */
  charge(planned: { use: CacheUse; rows: number }[], shareOfBlocks: number): void {
    const hadRoom = planned.reduce((total, { rows }) => total + rows, 0) < this.stepRows;
    const runs = planned.map(({ use, rows }) => ({ use, rows: rows * shareOfBlocks }));
    const charge = (shares: FairShares, charged: { client: string; rows: number }[], waiting: string[]): void => {
      shares.charge(charged, waiting);
      if (hadRoom) shares.forgetAllBut(waiting);
    };
    const byClient = runs.map(({ use, rows }) => ({ client: use.client, rows }));
    charge(this.clients, byClient, [...this.waiting.keys()]);
    for (const [client, queues] of this.waiting) {
      const byOwner = runs.flatMap(({ use, rows }) => (use.client === client ? { client: ownerOf(use), rows } : []));
      charge(this.owners.get(client) as FairShares, byOwner, [...queues.keys()]);
    }
  }

  clear(): void {
    this.clients.clear();
    this.owners.clear();
  }
}
