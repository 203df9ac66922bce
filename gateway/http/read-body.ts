import { promisify } from "node:util";
import express, { type Request, type Response } from "express";
import { ApiError } from "../api-error.js";

// This is room for 256 prompts of 2,048 token ids.
const MOST_BYTES = 4 << 20;

const parseJson = promisify(express.json({ limit: MOST_BYTES, inflate: false, strict: false }));

export async function readBody(request: Request, response: Response): Promise<unknown> {
  const tooLarge = (got: number | string): ApiError =>
    new ApiError(413, `The body must have at most ${MOST_BYTES} bytes, got ${got}.`);
  // The parser would read the whole body before it refused it.
  const length = Number(request.headers["content-length"]);
  if (length > MOST_BYTES) throw tooLarge(length);
  // A web page can send other content types without a preflight request.
  if (!request.is("application/json")) {
    throw new ApiError(415, "The request must have a body, with the Content-Type application/json.");
  }
  await parseJson(request, response).catch(({ status, message }: Error & { status: number }) => {
    throw status === 413 ? tooLarge("more") : new ApiError(status, `The body must be JSON: ${message}`);
  });
  return request.body;
}
