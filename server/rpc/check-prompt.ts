import type { Prompt, TextPrompt, TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { type EncodedPrompt, PromptError } from "../text/prompt-encoder.js";
import { checkConversation } from "./check-conversation.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

export async function encodeText(field: string, prompt: TextPrompt, model: ServedModel): Promise<EncodedPrompt> {
  const { prefill, labels } = prompt;
  requireCount(`${field}.labels`, labels, 0, model.limits.labels);
  const conversation = checkConversation(field, prompt, model);
  return model.encoder
    .encode({ ...conversation, prefill }, labels, model.limits.promptTokens)
    .catch(blamingPrompt(field));
}

export function blamingPrompt(field: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof PromptError ? new InvalidField(field, error.message) : error;
  };
}

/** If `labels` is "appended", each label is decoded after the prompt, and so takes a place in the context. */
export async function checkPrompt(
  field: string,
  prompt: Prompt,
  model: ServedModel,
  labels: "scored" | "appended" | "optional" | "none",
): Promise<TokenPrompt> {
  if (Boolean(prompt.text) === Boolean(prompt.tokenized)) {
    throw new InvalidField(field, `must have one of text and tokenized, got ${prompt.text ? "both" : "neither"}`);
  }
  const checked = prompt.tokenized ?? (await encodeText(`${field}.text`, prompt.text as TextPrompt, model));
  const { tokens, labelTokens, responseStart } = checked;
  const length = tokens.length + (labels === "appended" && labelTokens.length > 0 ? 1 : 0);
  if (tokens.length === 0 || length > model.limits.promptTokens) {
    const got = tokens.length && length;
    throw new InvalidField(field, `must have from 1 to ${model.limits.promptTokens} tokens (the context), got ${got}`);
  }

  const kind = prompt.text ? `${field}.text` : `${field}.tokenized`;
  const labelField = `${kind}.${prompt.text ? "labels" : "label_tokens"}`;
  requireCount(labelField, labelTokens, labels === "scored" ? 1 : 0, labels === "none" ? 0 : model.limits.labels);
  if (new Set(labelTokens).size < labelTokens.length) {
    throw new InvalidField(labelField, `must all differ, got tokens ${labelTokens.join(", ")}`);
  }
  requireRange(`${kind}.response_start`, responseStart, 0, tokens.length - 1);
  requireInVocabulary(`${kind}.tokens`, tokens, model);
  requireInVocabulary(labelField, labelTokens, model);
  return checked;
}

export function requireInVocabulary(field: string, tokens: number[], { vocabularySize }: ServedModel): void {
  const index = tokens.findIndex((token) => token >= vocabularySize);
  if (index >= 0) requireRange(`${field}[${index}]`, tokens[index], 0, vocabularySize - 1);
}
