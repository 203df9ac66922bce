import {
  FinishReason,
  type GenerateRequest,
  type GenerateResponse,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Generation } from "../scheduling/generation-job.js";
import { TextStream } from "../text/text-stream.js";
import { checkPrompt } from "./check-prompt.js";
import { checkSteering, checkVectors } from "./check-steering.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

const HIGHEST_TEMPERATURE = 100;

export function planGeneration(
  request: GenerateRequest,
  model: ServedModel,
  send: (response: GenerateResponse) => void,
): Generation {
  const { maxTokens, temperature, topK, topP, seed, stop } = request;
  const { limits, encoder } = model;
  requireRange("temperature", temperature, 0, HIGHEST_TEMPERATURE);
  requireRange("top_p", topP, 0, 1);
  requireCount("stop", stop, 0, limits.stops);
  for (const [index, { length }] of stop.entries()) {
    if (length > 0 && length <= limits.stopCharacters) continue;
    throw new InvalidField(`stop[${index}]`, `must have from 1 to ${limits.stopCharacters} characters, got ${length}`);
  }
  const shiftsFor = checkSteering("steering", request.steering, checkVectors(request.vectors, model), model);
  const prompt = checkPrompt("prompt", request.prompt ?? {}, model, "unused");
  const { tokens } = prompt;
  const room = limits.promptTokens - tokens.length;
  if (maxTokens < 1 || maxTokens > room) {
    throw new InvalidField(
      "max_tokens",
      `must be from 1 to ${room} (a context of ${limits.promptTokens}, less the prompt), got ${maxTokens}`,
    );
  }

  const stream = new TextStream(encoder.textOf, tokens, stop);
  const onToken = (token: number, isLast: boolean): boolean => {
    const endsTurn = encoder.endsTurn(token);
    const text = (endsTurn ? "" : stream.push(token)) + (endsTurn || isLast ? stream.flush() : "");
    let finishReason = isLast ? FinishReason.FINISH_REASON_LENGTH : FinishReason.FINISH_REASON_UNSPECIFIED;
    if (endsTurn) finishReason = FinishReason.FINISH_REASON_END;
    if (stream.stopped) finishReason = FinishReason.FINISH_REASON_STOP;
    send({ token, text, finishReason });
    return endsTurn || stream.stopped;
  };
  return { tokens, shifts: shiftsFor(prompt), sampling: { temperature, topK, topP, seed }, maxTokens, onToken };
}
