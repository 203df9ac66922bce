import type { GetInfoResponse, Limits } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { TextService } from "../text/text-service.js";

/** The facts and limits that requests are checked against. */
export interface ServedModel extends GetInfoResponse {
  limits: Limits;
  encoder: TextService;
  tokenText(token: number): string;
  /** Whether calls that say their place start in that order. */
  ordersCalls: boolean;
  /** For the log. */
  singleLogits: boolean;
}

export function limitsFor(promptTokens: number, calls: number = 128): Limits {
  return {
    promptTokens,
    prompts: 256,
    conditions: 512,
    labels: 64,
    steerings: 2048,
    messageBytes: 16 << 20,
    outputBytes: 64 << 20,
    // Far above any real residual, and far below where a sum of squares overflows float32 and silently zeroes a row.
    shiftNorm: 1e9,
    stops: 16,
    stopCharacters: 256,
    alternatives: 20,
    rank: 256,
    calls,
    callsPerClient: Math.ceil(calls / 4),
  };
}
