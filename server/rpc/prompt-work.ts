import type { Branch, Readings } from "../scheduling/reading-job.js";

/** What planning needs to know of a call, beside its request. */
export interface PlanContext {
  owner: string;
  signal: AbortSignal;
}

/** One checked prompt of a request: what to decode, and how to build the response. */
export interface PromptWork<Response> {
  branches: Branch[];
  respond(result: Readings): Response;
}
