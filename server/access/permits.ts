import { EventEmitter, once } from "node:events";
import type { Limits } from "../../proto/generated/faithsteer/v1/faithsteer.js";

/** Counts the calls in progress. A call takes a permit or is refused at once. */
export class Permits {
  taken = 0;
  private readonly byClient = new Map<string, number>();
  private readonly events = new EventEmitter();

  constructor(private readonly limits: Pick<Limits, "calls" | "callsPerClient">) {}

  /** Returns a function that gives the permit back, or the reason why there is none. */
  take(client: string): (() => void) | string {
    const { calls, callsPerClient } = this.limits;
    if (this.taken >= calls) return `the server has reached its limit of ${calls} calls in progress`;
    if (this.byClient.get(client) === callsPerClient) {
      return `this client has reached its limit of ${callsPerClient} calls in progress`;
    }
    this.count(client, 1);
    return () => this.count(client, -1);
  }

  async allReturned(): Promise<void> {
    if (this.taken > 0) await once(this.events, "none");
  }

  private count(client: string, change: number): void {
    const own = (this.byClient.get(client) ?? 0) + change;
    if (own > 0) this.byClient.set(client, own);
    else this.byClient.delete(client);
    this.taken += change;
    if (this.taken === 0) this.events.emit("none");
  }
}
