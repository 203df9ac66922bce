import { setTimeout } from "node:timers/promises";
import pRetry from "p-retry";
import { FaithSteerError } from "./errors.js";

const RETRIES = 3;
const IDLE_TIMEOUT_MS = 30_000;
const LONGEST_WAIT_SECONDS = 120;

/** Fetches a small file whole. It is tried again after a lost connection, or while the server is overloaded. */
export async function download(url: string): Promise<{ status: number; bytes: Buffer }> {
  // It is slow to load, and most runs fetch nothing.
  const { EnvHttpProxyAgent, fetch } = await import("undici");
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: IDLE_TIMEOUT_MS, bodyTimeout: IDLE_TIMEOUT_MS });
  const fail = (error: Error): never => {
    const cause = (error.cause ?? error) as NodeJS.ErrnoException;
    throw new FaithSteerError(`${url}: no usable answer after ${RETRIES + 1} tries (${cause.message || cause.code}).`);
  };
  const attempt = async (): Promise<{ status: number; bytes: Buffer }> => {
    const response = await fetch(url, { dispatcher }).catch(fail);
    const [status, bytes] = [response.status, Buffer.from(await response.arrayBuffer().catch(fail))];
    if (status < 500 && status !== 429 && status !== 408) return { status, bytes };
    await setTimeout(1000 * Math.min(LONGEST_WAIT_SECONDS, Number(response.headers.get("retry-after")) || 0));
    return fail(new Error(`HTTP ${status}`));
  };
  return pRetry(attempt, { retries: RETRIES, minTimeout: 250 }).finally(() => dispatcher.destroy());
}

/** Returns the address without its last slashes. One with a password is refused, and not shown in the message. */
export function baseAddress(setting: string, address: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash)) {
    return url.href.replace(/\/+$/, "");
  }
  throw new FaithSteerError(`${setting}: must be an http:// or https:// address with no user name, password or query.`);
}
