import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { type CallOptions, Metadata } from "nice-grpc";
import pLimit, { type LimitFunction } from "p-limit";
import { CallNumbers } from "../../proto/call-order.js";
import { HEADERS } from "../../proto/conventions.js";
import type { Limits, SteeringServiceClient } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError } from "../base/errors.js";
import { sum } from "../base/numbers.js";
import { explain, isLost } from "./failure.js";
import { type CheckedOptions, type ConnectionOptions, checkOptions } from "./options.js";
import { type ModelInfo, Replica } from "./replica.js";

/** One attempt at a piece of work. It calls `progressed` whenever it finishes a part that a retry need not repeat. */
export type Attempt<T> = (client: SteeringServiceClient, options: CallOptions, progressed: () => void) => Promise<T>;

// With this many calls in flight, a server always has the next one queued when one ends.
const CALLS_PER_SERVER = 4;
const MOST_CRASHES = 3;

/** One or more servers of the same model. */
export class Connection {
  private readonly limit: LimitFunction;
  private readonly numbers: CallNumbers;

  private constructor(
    private readonly replicas: Replica[],
    readonly info: ModelInfo,
    /** The most calls in flight at once. */
    readonly parallel: number,
    private readonly options: CheckedOptions,
    private readonly headers: Record<string, string>,
    private readonly warn: (message: string) => void,
  ) {
    this.limit = pLimit(parallel);
    this.numbers = new CallNumbers(parallel);
  }

  /** At least one server must answer. The others are tried again during the work. */
  static async open(
    given: ConnectionOptions,
    warn: (message: string) => void = () => {},
    callsPerServer: number = CALLS_PER_SERVER,
  ): Promise<Connection> {
    const options = checkOptions(given);
    const headers: Record<string, string> = { [HEADERS.client]: randomUUID() };
    if (options.token !== undefined) headers.authorization = `Bearer ${options.token}`;
    const replicas = options.addresses.map((address) => new Replica(address, options, warn));
    try {
      const info = await commonInfo(replicas, headers, options, warn);
      // Each call names the model, because DNS or a balancer may lead it to a server whose model was never checked.
      headers[HEADERS.fingerprint] = info.fingerprint;
      const servers = sum(await Promise.all(replicas.map((replica) => replica.size())));
      const parallel = options.parallel ?? servers * Math.min(callsPerServer, info.limits.callsPerClient);
      return new Connection(replicas, info, parallel, options, headers, warn);
    } catch (error) {
      for (const replica of replicas) replica.close();
      throw error;
    }
  }

  /** Waits for a free place, then calls the least busy server. A lost or overloaded one means another try. */
  call<T>(attempt: Attempt<T>, signal?: AbortSignal, place?: Promise<string>): Promise<T> {
    return this.limit(async () => {
      const headers = place ? { ...this.headers, [HEADERS.order]: await place } : this.headers;
      let setbacks: { crashes: number; lostAt?: number } = { crashes: 0 };
      for (;;) {
        const replica = await this.choose(signal);
        const address = replica.address.text;
        let trailer = Metadata();
        const onTrailer = (received: Metadata): void => {
          trailer = received;
        };
        try {
          const progressed = (): void => {
            setbacks = { crashes: 0 };
            replica.succeeded();
          };
          return await replica.use((client) =>
            attempt(client, { metadata: Metadata(headers), signal, onTrailer }, progressed),
          );
        } catch (error) {
          const explained = explain(error, address, this.options.usesTls);
          if (trailer.has(HEADERS.retryAfter)) {
            setbacks.lostAt = undefined;
            replica.rest(Number(trailer.get(HEADERS.retryAfter)) || undefined);
          } else if (trailer.has(HEADERS.crash)) {
            if (++setbacks.crashes === MOST_CRASHES) {
              throw new FaithSteerError(
                `The engine at ${address} died ${MOST_CRASHES} times on one call. The server's log gives the cause.`,
              );
            }
            this.warn(`The engine at ${address} died or froze, and is starting again. Its work is sent again.`);
            replica.rest();
          } else {
            setbacks.lostAt ??= Date.now();
            if (!isLost(error) || Date.now() - setbacks.lostAt >= 1000 * this.options.retrySeconds) throw explained;
            this.warn(
              `Lost the server at ${address}. Its work is sent again, for up to ${this.options.retrySeconds} s.`,
            );
            replica.rest();
          }
        } finally {
          replica.calls--;
        }
      }
    });
  }

  /** A call that runs the model. It is numbered, so that an engine whose rounding depends on the batch still repeats. */
  callInOrder<T>(attempt: Attempt<T>, signal?: AbortSignal): Promise<T> {
    return this.call(attempt, signal, this.numbers.next());
  }

  close(): void {
    for (const replica of this.replicas) replica.close();
  }

  private async choose(signal?: AbortSignal): Promise<Replica> {
    for (;;) {
      signal?.throwIfAborted();
      const now = Date.now();
      const [replica] = this.replicas.filter(({ restsUntil }) => restsUntil <= now).sort((a, b) => a.calls - b.calls);
      if (replica) {
        replica.calls++;
        return replica;
      }
      await setTimeout(Math.min(...this.replicas.map(({ restsUntil }) => restsUntil)) - now, undefined, { signal });
    }
  }
}

/** Checks that the servers all have one model, and describes it with the tightest of their limits. */
async function commonInfo(
  replicas: Replica[],
  headers: Record<string, string>,
  { usesTls }: CheckedOptions,
  warn: (message: string) => void,
): Promise<ModelInfo> {
  const answers = await Promise.allSettled(replicas.map((replica) => replica.info(headers)));
  const reached = answers.flatMap((answer, index) => {
    const address = replicas[index].address.text;
    if (answer.status === "fulfilled") return [{ address, info: answer.value }];
    const explained = explain(answer.reason, address, usesTls) as Error;
    if (!isLost(answer.reason) || answers.every(({ status }) => status === "rejected")) throw explained;
    warn(`${explained.message} The others do its share of the work until it answers.`);
    return [];
  });
  const [first] = reached;
  const other = reached.find(({ info }) => info.fingerprint !== first.info.fingerprint);
  if (other) {
    const [a, b] = [first, other].map(({ address, info }) => `${address} has ${info.model} in ${info.precision}`);
    throw new FaithSteerError(`The servers' model fingerprints differ, so their scores cannot be mixed: ${a}, ${b}.`);
  }
  const limits = { ...first.info.limits };
  for (const name of Object.keys(limits) as (keyof Limits)[]) {
    limits[name] = Math.min(...reached.map(({ info }) => info.limits[name]));
  }
  return { ...first.info, limits, warnings: [...new Set(reached.flatMap(({ info }) => info.warnings))] };
}
