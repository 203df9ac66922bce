import type { Response } from "express";
import type { ApiError } from "../api-error.js";

// A caller that stops reading would otherwise keep its place for ever.
const UNREAD_MS = 60_000;

/** The status waits for the first event, so that a refusal before it is a plain HTTP error. */
export function emit(response: Response, event: object): void {
  if (response.writableEnded) return;
  if (!response.headersSent) {
    const unbuffered = { "cache-control": "no-cache", "x-accel-buffering": "no" };
    response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8", ...unbuffered });
  }
  response.write(`data: ${JSON.stringify(event)}\n\n`);
}

/** Sends the body or, if there is none, ends the stream. */
export function finish(response: Response, body?: object): void {
  response.setTimeout(UNREAD_MS);
  if (body) response.json(body);
  else response.end("data: [DONE]\n\n");
}

/** No other site may show the page in a frame, where it could lead the user's clicks. */
export function sendPage(response: Response, html: string): void {
  response.setTimeout(UNREAD_MS);
  response.set({ "x-frame-options": "DENY", "cache-control": "no-store" }).type("html").send(html);
}

/** A stream that has begun ends with the error as its last event, which OpenAI's SDKs raise. */
export function refuse(response: Response, error: ApiError, challenge: string): void {
  if (response.headersSent) {
    emit(response, error);
    response.setTimeout(UNREAD_MS).end();
    return;
  }
  const { retrySeconds } = error.details;
  if (retrySeconds !== undefined) response.set("retry-after", `${retrySeconds}`);
  if (error.status === 401) response.set("www-authenticate", challenge);
  finish(response.status(error.status), error);
}
