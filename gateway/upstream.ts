import { ClientError, Metadata, Status } from "nice-grpc";
import type { Logger } from "pino";
import { type Attempt, Connection, type ConnectionOptions, type ModelInfo } from "../client/entry/model.js";
import { HEADERS } from "../proto/conventions.js";
import type { Limits } from "../proto/generated/faithsteer/v1/faithsteer.js";
import { type LimitEach, limitEach } from "../server/access/limit-each.js";
import { ApiError, CONTEXT_EXCEEDED, invalidField } from "./api-error.js";

export type { Attempt, ConnectionOptions, ModelInfo };

/** Makes a gRPC call for one request. `field` is the part of that request which a refused prompt stands for. */
export type Ask = <T>(field: string, attempt: Attempt<T>) => Promise<T>;

// The connection's own queue does not know about callers, so its limit is set too high to matter.
const PARALLEL = 1024;
// This is longer than a replica takes to fail over, and shorter than a person will wait.
const RETRY_SECONDS = 10;

/** The gRPC servers. Each call names the gateway's caller, so that callers get equal shares and separate caches. */
export class Upstream {
  /** The most requests in progress, in all and for one caller. */
  readonly limits: Pick<Limits, "calls" | "callsPerClient">;
  /** A batch of prompts is many calls. Those beyond the caller's share wait here, since the servers would refuse them. */
  private readonly inTurn: LimitEach;

  private constructor(
    private readonly connection: Connection,
    private readonly servers: number,
    private readonly log: Logger,
    isOneClient: boolean,
    queue: number = servers * connection.info.limits.calls,
  ) {
    const { calls, callsPerClient } = connection.info.limits;
    const shareOf = (places: number): number => Math.ceil((places * callsPerClient) / calls);
    this.limits = { calls: queue, callsPerClient: shareOf(queue) };
    // The servers give a gateway with credentials only one client's places, and no single caller may take them all.
    this.inTurn = limitEach(shareOf(isOneClient ? shareOf(queue) : queue));
  }

  static async open(
    options: ConnectionOptions,
    { queue, isEmbedded }: { queue?: number; isEmbedded: boolean },
    log: Logger,
  ): Promise<Upstream> {
    const { retrySeconds = RETRY_SECONDS } = options;
    const connection = await Connection.open({ ...options, retrySeconds, parallel: PARALLEL }, (cause) =>
      log.warn({ cause }, "server trouble"),
    );
    const isOneClient = !isEmbedded && Boolean(options.token ?? options.tls?.cert);
    return new Upstream(connection, new Set(options.servers).size, log, isOneClient, queue);
  }

  get info(): ModelInfo {
    return this.connection.info;
  }

  /** While the servers are full, a request that has begun waits for its turn, and a new one is refused. */
  askFor(client: string, signal?: AbortSignal): Ask {
    let hasBegun = false;
    return (field, attempt) => {
      let refusals = 0;
      const guarded: typeof attempt = async (service, options, progressed) => {
        let trailer = Metadata();
        const onTrailer = (received: Metadata): void => {
          trailer = received;
        };
        const onProgress = (): void => {
          hasBegun = true;
          progressed();
        };
        try {
          const metadata = Metadata(options.metadata).set(HEADERS.client, client);
          const result = await attempt(service, { ...options, metadata, onTrailer }, onProgress);
          onProgress();
          return result;
        } catch (error) {
          if (!(error instanceof ClientError)) throw error;
          if (error.code === Status.INVALID_ARGUMENT) throw refusedField(field, error.details);
          if (trailer.has(HEADERS.retryAfter) && !hasBegun && ++refusals > this.servers) {
            throw tooMany(error.details, Number(trailer.get(HEADERS.retryAfter)));
          }
          // Only the status is logged, since the details may quote a prompt.
          if (!trailer.has(HEADERS.retryAfter)) this.log.warn({ code: Status[error.code] }, "a server's call failed");
          // The trailer tells the connection whether to try again.
          options.onTrailer?.(trailer);
          throw error;
        }
      };
      return this.inTurn(client, () => this.connection.call(guarded, signal));
    };
  }

  close(): void {
    this.connection.close();
  }
}

export function tooMany(reason: string, retryMs: number = 0): ApiError {
  const retrySeconds = Math.max(1, Math.ceil(retryMs / 1000) || 0);
  return new ApiError(429, `Too many requests: ${reason}.`, { code: "rate_limit_exceeded", retrySeconds });
}

/** Restates a server's refusal with the name of the HTTP request's field. */
function refusedField(field: string, details: string): ApiError {
  const [, path = "", problem = details] = /^(\S+): (.*)$/s.exec(details) ?? [];
  if (path.includes("steering")) return invalidField("model", `its steering is refused: ${problem}`);
  if (/\.arguments$/.test(path)) return invalidField(field, `the arguments of a tool call ${problem}`);
  return invalidField(field, problem, /^must have [^"]* context\b/.test(problem) ? CONTEXT_EXCEEDED : undefined);
}
