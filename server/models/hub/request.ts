import { setTimeout as sleep } from "node:timers/promises";
import { EnvHttpProxyAgent, fetch, type Headers } from "undici";
import { StartupError } from "../../startup-error.js";
import type { HubSettings } from "./settings.js";

/** A failure that may pass: no connection, a broken or stalled one, or an overloaded server. */
export class HubUnavailable extends StartupError {}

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

/** Repeats `action`, with growing pauses, while it fails with HubUnavailable. A rise in `progress` resets the count. */
export async function withRetries<T>(tries: number, action: () => Promise<T>, progress = (): number => 0): Promise<T> {
  let best = progress();
  for (let failures = 1; ; failures++) {
    try {
      return await action();
    } catch (error) {
      if (progress() > best) [best, failures] = [progress(), 1];
      if (!(error instanceof HubUnavailable) || failures >= tries) throw error;
      await sleep(FIRST_PAUSE_MS * 2 ** (failures - 1));
    }
  }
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
    if (status >= 500 || status === 429 || status === 408) unavailable(new Error(`HTTP ${status}`));
    if (!ok) throw new HubRefusal(status, headers.get("x-error-code") ?? "", url);
    return await read({ status, headers, body: chunks(body) });
  } finally {
    await dispatcher.destroy();
  }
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
