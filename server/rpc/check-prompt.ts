import type { Prompt, TextPrompt, TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { type EncodedPrompt, PromptError } from "../text/prompt-encoder.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

// Real text has about four characters to a token. Longer text is refused before the slow tokenising.
const MOST_CHARACTERS_PER_TOKEN = 32;

export function encodeText(field: string, prompt: TextPrompt, { encoder, limits }: ServedModel): EncodedPrompt {
  requireCount(`${field}.labels`, prompt.labels, 0, limits.labels);
  const characters = [prompt.system, prompt.user, prompt.prefill, ...prompt.labels].join("").length;
  const most = MOST_CHARACTERS_PER_TOKEN * limits.promptTokens;
  if (characters > most) {
    throw new InvalidField(
      field,
      `must have at most ${most} characters, for a context of ${limits.promptTokens} tokens, got ${characters}`,
    );
  }
  try {
    return encoder.encode(prompt, prompt.labels);
  } catch (error) {
    throw error instanceof PromptError ? new InvalidField(field, error.message) : error;
  }
}

/** With `labels` "appended", each label is decoded after the prompt, and so takes a place in the context. */
export function checkPrompt(
  field: string,
  prompt: Prompt,
  model: ServedModel,
  labels: "scored" | "appended" | "unused",
): TokenPrompt {
  if (Boolean(prompt.text) === Boolean(prompt.tokenized)) {
    throw new InvalidField(field, `must have one of text and tokenized, got ${prompt.text ? "both" : "neither"}`);
  }
  const checked = prompt.tokenized ?? encodeText(`${field}.text`, prompt.text as TextPrompt, model);
  const { tokens, labelTokens, responseStart } = checked;
  const length = tokens.length + (labels === "appended" && labelTokens.length > 0 ? 1 : 0);
  if (tokens.length === 0 || length > model.limits.promptTokens) {
    const got = tokens.length && length;
    throw new InvalidField(field, `must have from 1 to ${model.limits.promptTokens} tokens (the context), got ${got}`);
  }

  const kind = prompt.text ? `${field}.text` : `${field}.tokenized`;
  const labelField = `${kind}.${prompt.text ? "labels" : "label_tokens"}`;
  requireCount(labelField, labelTokens, labels === "scored" ? 1 : 0, model.limits.labels);
  if (new Set(labelTokens).size < labelTokens.length) {
    throw new InvalidField(labelField, `must all differ, got tokens ${labelTokens.join(", ")}`);
  }
  requireRange(`${kind}.response_start`, responseStart, 0, tokens.length - 1);
  requireInVocabulary(`${kind}.tokens`, tokens, model);
  requireInVocabulary(labelField, labelTokens, model);
  return checked;
}

function requireInVocabulary(field: string, tokens: number[], { vocabularySize }: ServedModel): void {
  const index = tokens.findIndex((token) => token >= vocabularySize);
  if (index >= 0) requireRange(`${field}[${index}]`, tokens[index], 0, vocabularySize - 1);
}
