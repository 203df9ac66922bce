import { setTimeout } from "node:timers/promises";
import pRetry from "p-retry";
import type { RequestInit } from "undici";
import { FaithSteerError } from "./errors.js";
import { printable } from "./printable.js";

/** A failure that may pass: no connection, a broken or stalled one, or an overloaded server. */
class Unavailable extends FaithSteerError {}

const LONGEST_WAIT_SECONDS = 120;

interface Patience {
  retries: number;
  idleTimeoutMs: number;
}

/** One HTTP exchange, tried again with growing pauses. Statuses that asking again would not change are returned. */
export async function request(
  url: string,
  init: RequestInit,
  { retries, idleTimeoutMs }: Patience,
): Promise<{ status: number; bytes: Buffer }> {
  // Slow to load, and most runs fetch nothing.
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: idleTimeoutMs, bodyTimeout: idleTimeoutMs });
  const unavailable = (error: Error): never => {
    const cause = (error.cause ?? error) as NodeJS.ErrnoException;
    throw new Unavailable(`${url}: no usable answer after ${retries + 1} tries (${cause.message || cause.code}).`);
  };
  const attempt = async (): Promise<{ status: number; bytes: Buffer }> => {
    const response = await fetch(url, { ...init, dispatcher }).catch(unavailable);
    const { status } = response;
    const bytes = Buffer.from(await response.arrayBuffer().catch(unavailable));
    if (status >= 500 || status === 429 || status === 408) {
      const wait = Math.min(LONGEST_WAIT_SECONDS, Number(response.headers.get("retry-after")) || 0);
      await setTimeout(1000 * wait, undefined, { signal: init.signal ?? undefined });
      unavailable(new Error(`HTTP ${status}: ${excerpt(bytes, init)}`));
    }
    return { status, bytes };
  };
  try {
    const signal = init.signal ?? undefined;
    return await pRetry(attempt, { retries, minTimeout: 250, maxTimeout: 30_000, randomize: true, signal });
  } finally {
    await dispatcher.destroy();
  }
}

/** The start of an answer, for a message. Some servers echo the key in their errors. */
export function excerpt(body: Buffer, { headers }: RequestInit): string {
  const key = (headers as Record<string, string> | undefined)?.authorization?.replace("Bearer ", "");
  const text = key ? body.toString().replaceAll(key, "[key]") : body.toString();
  return printable(text.replace(/\s+/g, " ").slice(0, 300));
}

/** The address without its last slashes. One with a password is refused unseen, since messages show addresses. */
export function baseAddress(setting: string, address: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash)) {
    return url.href.replace(/\/+$/, "");
  }
  throw new FaithSteerError(`${setting}: must be an http:// or https:// address with no user name, password or query.`);
}

/** Where an OpenAI-compatible API takes chats, and the headers for it. */
export function chatRoute(
  setting: string,
  endpoint: string,
  key: string | undefined,
): { url: string; headers: Record<string, string> } {
  const url = `${baseAddress(setting, endpoint).replace(/\/chat\/completions$/, "")}/chat/completions`;
  // The HTTP library would quote a bad header in its error.
  if (key && !/^[!-~]+$/.test(key)) throw new FaithSteerError("OPENAI_API_KEY: must be ASCII with no spaces.");
  return { url, headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) } };
}
