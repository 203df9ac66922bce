import type { Branch, Readings } from "../scheduling/reading-job.js";

/** One checked prompt of a request: what to decode, and how to word the answer. */
export interface PromptWork<Response> {
  branches: Branch[];
  respond(result: Readings): Response;
}
