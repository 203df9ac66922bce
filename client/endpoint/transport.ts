// The `openai` package makes the calls and retries them. This file decides what it sends, and words its errors.
import type OpenAI from "openai";
import { FaithSteerError } from "../base/errors.js";
import { printable } from "../base/printable.js";
import { ChatRefusal } from "./chat.js";

export interface TransportOptions {
  /** The base of the API, with no slash at its end. */
  url: string;
  apiKey?: string;
  /** The environment variable that an error tells the user to put the key in. */
  keyVariable?: string;
  /** How many times a call is tried again while the endpoint is busy or cannot be reached. */
  retries?: number;
}

/** Makes one call with the package's client. A failure is thrown as a FaithSteerError that never holds the key. */
export type Transport = <T>(call: (client: OpenAI) => Promise<T>) => Promise<T>;

/** The provider's own words, and the HTTP status that came with them. */
export interface ProviderError {
  status: number;
  message: string;
}

// A model on a CPU sends nothing until it has finished.
const TIMEOUT_MS = 600_000;
const LONGEST_WAIT_SECONDS = 120;
const DEFAULT_RETRIES = 6;
const ABOUT_ONE_REQUEST = [400, 413, 422];

export async function openTransport(options: TransportOptions): Promise<Transport> {
  const { url, apiKey, keyVariable = "apiKey", retries = DEFAULT_RETRIES } = options;
  // The HTTP library would quote a bad header in its error.
  if (apiKey && !/^[!-~]+$/.test(apiKey)) throw new FaithSteerError(`The key for ${url} must be ASCII with no spaces.`);
  // These are slow to load, and most runs use no endpoint.
  const [{ default: OpenAI }, undici] = await Promise.all([import("openai"), import("undici")]);
  const dispatcher = new undici.EnvHttpProxyAgent({ headersTimeout: TIMEOUT_MS, bodyTimeout: TIMEOUT_MS });
  // The package would add credentials from OPENAI_ORG_ID, OPENAI_CUSTOM_HEADERS and others, whatever the host.
  const headers = { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
  const fetch = async (address: unknown, { method, body, signal }: RequestInit = {}): Promise<Response> => {
    const response = await undici.fetch(`${address}`, { method, body: body as string, signal, headers, dispatcher });
    return inUsualForm(response.status, await response.text(), new Headers([...response.headers]));
  };
  const client = new OpenAI({
    baseURL: url,
    apiKey: "unused",
    fetch,
    maxRetries: retries,
    timeout: TIMEOUT_MS,
    logLevel: "off",
  });

  // Some servers echo the key in their errors.
  const shown = (text: string): string =>
    printable((apiKey ? text.replaceAll(apiKey, "[key]") : text).replace(/\s+/g, " ").slice(0, 400));
  const explain = (error: unknown): never => {
    if (error instanceof OpenAI.APIConnectionError) {
      const { cause = error.cause ?? error } = Object(error.cause);
      throw new FaithSteerError(
        `${url} could not be reached in ${retries + 1} tries: ${shown(cause.message || `${cause.code}`)}`,
      );
    }
    if (!(error instanceof OpenAI.APIError) || error.status === undefined) throw error;
    const { status } = error;
    const said = shown(error.message.replace(/^\d+ /, ""));
    const cause: ProviderError = { status, message: `${said} ${error.code ?? ""} ${error.param ?? ""}` };
    const keyAdvice = apiKey
      ? `Check the key, which ${keyVariable} can set.`
      : `No key was sent. Put one in ${keyVariable}.`;
    const advice = {
      401: keyAdvice,
      403: keyAdvice,
      404: "Check the model's name, and the address, which often ends in /v1.",
    }[status as number];
    const message = `${url} answered HTTP ${status}: ${said}${advice ? `\n${advice}` : ""}`;
    throw new (ABOUT_ONE_REQUEST.includes(status) ? ChatRefusal : FaithSteerError)(message, { cause });
  };
  return (call) => call(client).catch(explain);
}

/** The provider's objection, if it refused a request in a way that a change of parameters might fix. */
export function objectionIn(error: unknown): string | undefined {
  const { status, message } = Object(error instanceof FaithSteerError && error.cause) as ProviderError;
  return [400, 403, 422].includes(status) ? message : undefined;
}

/** Gives an error the status and the body that the package expects. OpenRouter, for one, sends errors inside a 200. */
function inUsualForm(status: number, text: string, headers: Headers): Response {
  if (Number(headers.get("retry-after")) > LONGEST_WAIT_SECONDS) headers.set("x-should-retry", "false");
  headers.set("content-type", "application/json");
  let body: { error?: unknown; choices?: { error?: unknown }[] } | undefined;
  try {
    body = JSON.parse(text);
  } catch {
    // The text itself is then the error's message.
  }
  const inner = body?.error ?? body?.choices?.[0]?.error;
  if (status < 300 && body && !inner) return new Response(text, { headers });
  const error = inner || body || text;
  const code = Number(Object(inner).code);
  // A success that is not JSON is most often a web page, at an address that has no API.
  const implied = code >= 400 && code < 600 ? code : inner ? 400 : 404;
  return Response.json(
    { error: typeof error === "string" ? { message: error || "(no message)" } : error },
    { status: status < 300 ? implied : status, headers },
  );
}
