/** Orders clients by the rows that each has had, the fewest first. */
export class FairShares {
  private readonly served = new Map<string, number>();
  /** What the least served of the waiting clients has had. It never falls. */
  private floor = 0;

  /** A client that has been away starts `headStart` rows behind the others, so a small request goes first. */
  constructor(private readonly headStart: number) {}

  order(clients: string[]): string[] {
    const start = this.floor - this.headStart;
    for (const [client, rows] of this.served) if (rows < start) this.served.delete(client);
    for (const client of clients) if (!this.served.has(client)) this.served.set(client, start);
    const rowsOf = (client: string): number => this.served.get(client) as number;
    return clients.toSorted((a, b) => rowsOf(a) - rowsOf(b));
  }

  /** Counts a step's rows. `waiting` is the clients that it was planned for. */
  charge(runs: { client: string; rows: number }[], waiting: string[]): void {
    for (const { client, rows } of runs) this.served.set(client, (this.served.get(client) as number) + rows);
    this.floor = Math.max(this.floor, Math.min(...waiting.map((client) => this.served.get(client) as number)));
  }

  /** After a step with room to spare, nobody has been kept waiting, so those who have left owe nothing. */
  forgetAllBut(waiting: string[]): void {
    for (const client of this.served.keys()) if (!waiting.includes(client)) this.served.delete(client);
  }

  clear(): void {
    this.served.clear();
    this.floor = 0;
  }
}
