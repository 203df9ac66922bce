import {
  type Prompt,
  Role,
  type TextPrompt,
  type TokenPrompt,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { type EncodedPrompt, PromptError } from "../text/prompt-encoder.js";
import type { Turn } from "../text/prompt-renderer.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

// Real text has about four characters to a token. Longer text is refused before the slow tokenising.
const MOST_CHARACTERS_PER_TOKEN = 32;
const ROLES: Partial<Record<Role, Turn["role"]>> = { [Role.ROLE_USER]: "user", [Role.ROLE_ASSISTANT]: "assistant" };

export async function encodeText(field: string, prompt: TextPrompt, model: ServedModel): Promise<EncodedPrompt> {
  const { system, user = "", prefill, labels } = prompt;
  requireCount(`${field}.labels`, labels, 0, model.limits.labels);
  requireCount(`${field}.history`, prompt.history, 0, model.limits.promptTokens);
  const history = prompt.history.map(({ role, text }, index): Turn => {
    const name = ROLES[role];
    if (name) return { role: name, content: text };
    throw new InvalidField(`${field}.history[${index}].role`, `must be ROLE_USER or ROLE_ASSISTANT, got ${role}`);
  });
  requireShortText(field, [system, user, prefill, ...labels, ...history.map(({ content }) => content)].join(""), model);
  return model.encoder
    .encode({ system, prefill, history, user }, labels, model.limits.promptTokens)
    .catch(blamingPrompt(field));
}

export function requireShortText(field: string, { length }: string, { limits }: ServedModel): void {
  const most = MOST_CHARACTERS_PER_TOKEN * limits.promptTokens;
  if (length <= most) return;
  throw new InvalidField(
    field,
    `must have at most ${most} characters, for a context of ${limits.promptTokens} tokens, got ${length}`,
  );
}

export function blamingPrompt(field: string): (error: unknown) => never {
  return (error) => {
    throw error instanceof PromptError ? new InvalidField(field, error.message) : error;
  };
}

/** With `labels` "appended", each label is decoded after the prompt, and so takes a place in the context. */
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
