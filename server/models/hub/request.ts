import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import { EnvHttpProxyAgent, fetch, type Headers } from "undici";
import { StartupError } from "../../startup-error.js";
import type { HubSettings } from "./settings.js";

/** A failure that may pass: no connection, a broken or stalled one, or an overloaded server. */
export class HubUnavailable extends StartupError {
  constructor(
    message: string,
    /** How long the server asked to be left alone. */
    readonly waitSeconds?: number,
  ) {
    super(message);
  }
}

/** A refusal, which asking again would not change. */
export class HubRefusal extends StartupError {
  constructor(
    readonly status: number,
    /** The Hub's `X-Error-Code`, such as `GatedRepo`. */
    readonly code: string,
    url: string,
  ) {
    super(`${url} answered HTTP ${status}${code && ` (${code})`}.`);
  }
}

interface HubResponse {
  status: number;
  headers: Headers;
  body: AsyncIterable<Uint8Array>;
}

const FIRST_PAUSE_MS = 250;
const TOO_MANY_REQUESTS = 429;
/** For a 429 that names no time. */
const DEFAULT_WAIT_SECONDS = 10;
/** Twice the window in which the Hub counts requests. */
const LONGEST_WAIT_SECONDS = 600;

/** Repeats `action` with growing pauses while the Hub is unavailable. A try that raises `progress` is not counted. */
export function withRetries<T>(
  hub: HubSettings,
  tries: number,
  action: () => Promise<T>,
  progress = (): number => 0,
): Promise<T> {
  let best = progress();
  return pRetry(action, {
    retries: tries - 1,
    minTimeout: FIRST_PAUSE_MS,
    shouldConsumeRetry() {
      const former = best;
      best = Math.max(best, progress());
      return best === former;
    },
    async shouldRetry({ error }) {
      const seconds = error instanceof HubUnavailable ? (error.waitSeconds ?? 0) : Infinity;
      if (seconds > LONGEST_WAIT_SECONDS) return false;
      if (seconds > 0) hub.onWait(seconds);
      if (seconds > 0) await sleep(1000 * seconds);
      return true;
    },
  });
}

/** One GET, read by `read`. `fetch` follows redirects, and drops the token on one that leaves the origin. */
export async function hubGet<T>(
  hub: HubSettings,
  path: string,
  extraHeaders: Record<string, string>,
  read: (response: HubResponse) => Promise<T>,
): Promise<T> {
  const url = hub.endpoint + path;
  const unavailable = (error: Error): never => {
    const cause = (error.cause ?? error) as NodeJS.ErrnoException;
    throw new HubUnavailable(`Cannot reach ${hub.endpoint}: ${cause.message || cause.code}.`);
  };
  async function* chunks(body: AsyncIterable<Uint8Array> | null): AsyncGenerator<Uint8Array> {
    try {
      yield* body ?? [];
    } catch (error) {
      unavailable(error as Error);
    }
  }
  const dispatcher = createDispatcher(hub);
  try {
    const sent = { ...extraHeaders, ...(hub.token && { authorization: `Bearer ${hub.token}` }) };
    const { ok, status, headers, body } = await fetch(url, { headers: sent, dispatcher }).catch(unavailable);
    if (status === TOO_MANY_REQUESTS) throw rateLimited(hub, headers);
    if (status >= 500 || status === 408) {
      throw new HubUnavailable(`Cannot reach ${hub.endpoint}: HTTP ${status}.`, retryAfter(headers));
    }
    if (!ok) throw new HubRefusal(status, headers.get("x-error-code") ?? "", url);
    return await read({ status, headers, body: chunks(body) });
  } finally {
    await dispatcher.destroy();
  }
}

function rateLimited({ endpoint, token }: HubSettings, headers: Headers): HubUnavailable {
  // As in `"api";r=0;t=55`: of each limit, the requests that remain and the seconds until it starts afresh.
  const resets = [...(headers.get("ratelimit") ?? "").matchAll(/\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)/g)];
  const seconds =
    retryAfter(headers) ?? (resets.length > 0 ? Math.max(...resets.map(([, t]) => Number(t))) : undefined);
  return new HubUnavailable(
    `${endpoint} has had too many requests (HTTP 429)${seconds ? `, and asks to wait ${seconds} s` : ""}.` +
      (token ? "" : " With HF_TOKEN set it allows more."),
    seconds ?? DEFAULT_WAIT_SECONDS,
  );
}

/** The header holds seconds or a date. */
function retryAfter(headers: Headers): number | undefined {
  const value = headers.get("retry-after") ?? "";
  const seconds = /^[\d.]+$/.test(value) ? Number(value) : (Date.parse(value) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, Math.ceil(seconds));
}

function createDispatcher({ idleTimeoutMs }: HubSettings): EnvHttpProxyAgent {
  try {
    return new EnvHttpProxyAgent({ headersTimeout: idleTimeoutMs, bodyTimeout: idleTimeoutMs });
  } catch (error) {
    throw new StartupError(
      `HTTP_PROXY and HTTPS_PROXY must be URLs like http://host:port. ${(error as Error).message}`,
    );
  }
}
