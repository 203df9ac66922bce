// How a client tells its own server in which order it made its calls. On a GPU or the prebuilt CPU code, rounding
// depends on which rows share a step. A server that admits calls in this order, and not as they arrive, builds the same
// steps every time.
import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";

export interface CallPlace {
  /** Names the client. */
  series: string;
  /** Counts its Score, Capture and Generate calls, from 0. */
  number: number;
  /** Whether it ends a burst: the calls that the client made together, without waiting for anything. */
  endsBurst: boolean;
  /** How many calls the client has in flight while more of the burst remain. */
  atOnce: number;
}

/** The client's side. It must send its calls in the order in which it numbered them. */
export class CallNumbers {
  private readonly series = randomUUID();
  private count = 0;

  constructor(private readonly atOnce: number) {}

  /** Call this at the moment when a call is made, before it queues. The result is the value of its header. */
  async next(): Promise<string> {
    const number = this.count++;
    await setImmediate();
    return `${this.series} ${number} ${number === this.count - 1 ? "last" : "more"} ${this.atOnce}`;
  }
}

export function parseCallPlace(header: string = ""): CallPlace | undefined {
  const [, series, number, end, atOnce] = /^(\S+) (\d+) (last|more) ([1-9]\d*)$/.exec(header) ?? [];
  return series ? { series, number: Number(number), endsBurst: end === "last", atOnce: Number(atOnce) } : undefined;
}
