import type { TranscribeRequest, TranscribeResponse } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { requireShortText } from "./check-conversation.js";
import { blamingPrompt, requireInVocabulary } from "./check-prompt.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import { mapInTurns } from "./map-in-turns.js";
import type { ServedModel } from "./served-model.js";

export async function transcribe(
  { passages, mustFit }: TranscribeRequest,
  model: ServedModel,
  signal: AbortSignal,
): Promise<TranscribeResponse> {
  const { encoder, limits } = model;
  requireCount("passages", passages, 1, limits.prompts);
  const both = await mapInTurns(passages, signal, async ({ text, tokens }, index) => {
    const field = `passages[${index}]`;
    if (tokens.length === 0) {
      requireShortText(`${field}.text`, text, model);
      return {
        text,
        tokens: await encoder
          .tokenize(text, mustFit ? limits.promptTokens : undefined)
          .catch(blamingPrompt(`${field}.text`)),
      };
    }
    if (text) throw new InvalidField(field, "must have one of text and tokens, got both");
    requireCount(`${field}.tokens`, tokens, 1, limits.promptTokens);
    requireInVocabulary(`${field}.tokens`, tokens, model);
    return { text: encoder.textOf(tokens), tokens };
  });
  return { passages: both };
}
