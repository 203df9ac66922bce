import type { GetInfoResponse, Limits } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { PromptEncoder } from "../text/prompt-encoder.js";

/** All that requests are checked against. */
export interface ServedModel extends GetInfoResponse {
  limits: Limits;
  encoder: PromptEncoder;
}

export const FIXED_LIMITS: Omit<Limits, "promptTokens"> = {
  prompts: 256,
  conditions: 512,
  labels: 64,
  steerings: 256,
  messageBytes: 64 << 20,
  // Far above any real residual, and far below where a sum of squares overflows float32 and silently zeroes a row.
  shiftNorm: 1e9,
};
