import { setTimeout as sleep } from "node:timers/promises";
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

const FIRST_PAUSE_MS = 250;

/** Runs `action` until it stops failing with HubUnavailable, with growing pauses. Progress resets the count. */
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

export interface HubResponse {
  status: number;
  body: AsyncIterable<Uint8Array>;
}

/** One GET. `fetch` follows redirects, and drops the token on one that leaves the origin. */
export async function hubGet(
  hub: HubSettings,
  path: string,
  headers: Record<string, string> = {},
): Promise<HubResponse> {
  const url = hub.endpoint + path;
  const controller = new AbortController();
  const stall = (): void => controller.abort(new Error(`nothing arrived for ${hub.idleTimeoutMs / 1000} s`));
  const watchdog = setTimeout(stall, hub.idleTimeoutMs).unref();
  const close = (): void => {
    clearTimeout(watchdog);
    controller.abort();
  };
  const unavailable = (error: Error): never => {
    close();
    const cause = (error.cause ?? error) as NodeJS.ErrnoException;
    throw new HubUnavailable(`Cannot reach ${hub.endpoint}: ${cause.message || cause.code}.`);
  };
  const authorization: Record<string, string> = hub.token ? { authorization: `Bearer ${hub.token}` } : {};
  const response = await fetch(url, { headers: { ...headers, ...authorization }, signal: controller.signal }).catch(
    unavailable,
  );
  const { status } = response;
  if (status >= 500 || status === 429 || status === 408) unavailable(new Error(`HTTP ${status}`));
  if (!response.ok) {
    close();
    throw new HubRefusal(status, response.headers.get("x-error-code") ?? "", url);
  }
  async function* body(): AsyncGenerator<Uint8Array> {
    try {
      for await (const chunk of response.body ?? []) {
        watchdog.refresh();
        yield chunk;
      }
    } catch (error) {
      unavailable(error as Error);
    } finally {
      close();
    }
  }
  return { status, body: body() };
}
