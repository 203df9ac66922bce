import type { GenerateRequest } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Generation } from "../scheduling/generation-job.js";
import { requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

const HIGHEST_TEMPERATURE = 100;
export const LARGEST_PENALTY = 2;
export const LARGEST_BIAS = 100;
export const MOST_BIASES = 1024;

export function checkSampling(request: GenerateRequest, { vocabularySize }: ServedModel): Generation["sampling"] {
  const { temperature, topK, topP, presencePenalty: presence, frequencyPenalty: frequency } = request;
  requireRange("temperature", temperature, 0, HIGHEST_TEMPERATURE);
  requireRange("top_p", topP, 0, 1);
  requireRange("presence_penalty", presence, -LARGEST_PENALTY, LARGEST_PENALTY);
  requireRange("frequency_penalty", frequency, -LARGEST_PENALTY, LARGEST_PENALTY);
  const biases = Object.entries(request.logitBias);
  requireCount("logit_bias", biases, 0, MOST_BIASES);
  const logitBias = new Map(biases.map(([token, bias]) => [Number(token), bias]));
  for (const [token, bias] of logitBias) {
    requireRange("logit_bias.key", token, 0, vocabularySize - 1);
    requireRange(`logit_bias[${token}]`, bias, -LARGEST_BIAS, LARGEST_BIAS);
  }
  return { temperature, topK, topP, logitBias, penalties: presence || frequency ? { presence, frequency } : undefined };
}
