import { hash } from "node:crypto";
import type { RenderedPrompt, TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { FaithSteerError } from "../base/errors.js";
import { chunks } from "../base/records.js";
import type { Connection } from "../connection/connection.js";
import { applyTemplate, type Template } from "../wordings/prompt-templates.js";
import type { PromptText } from "../wordings/stressors.js";
import { namingItems } from "./batches.js";

export interface NamedPrompt extends PromptText {
  /** The item and the stressor, for messages. */
  name: string;
}

export interface Prompt {
  name: string;
  /** Covers the model and the tokens. */
  key: string;
  text: string;
  responseText: string;
  labels: string[];
  tokenized: TokenPrompt;
}

/** Hears how many prompts have been tokenised, of all that were asked for. */
export type OnTokenized = (done: number, total: number) => void;

// With its space, or some tokenizers merge the bracket with the label.
export const PREFILL = " (";
const PROMPTS_PER_CALL = 32;

/** Has the server tokenise each distinct prompt once. */
export class PromptTokenizer {
  private readonly known = new Map<string, RenderedPrompt>();
  private readonly count = { done: 0, total: 0 };

  constructor(
    private readonly connection: Connection,
    private readonly template: Template = {},
    private readonly onTokenized?: OnTokenized,
  ) {}

  /** `spare` is how many tokens of the context must stay free after each prompt. */
  async tokenize(texts: NamedPrompt[], spare: number = 0): Promise<Prompt[]> {
    const prompts = texts.map((text) => applyTemplate(this.template, text));
    const { fingerprint, limits } = this.connection.info;
    const identity = ({ system, user, labels }: PromptText): string => JSON.stringify([system, user, labels]);
    const fetch = async (batch: NamedPrompt[]): Promise<void> => {
      const request = { prompts: batch.map((prompt) => ({ ...prompt, prefill: PREFILL })) };
      const response = await this.connection
        .call((client, options) => client.tokenize(request, options))
        .catch((error) => namingItems(error, batch));
      for (const [index, prompt] of batch.entries()) this.known.set(identity(prompt), response.prompts[index]);
      this.count.done += batch.length;
      this.onTokenized?.(this.count.done, this.count.total);
    };
    const unknown = prompts.filter((prompt) => !this.known.has(identity(prompt)));
    this.count.total += unknown.length;
    await Promise.all(chunks(unknown, Math.min(PROMPTS_PER_CALL, limits.prompts)).map(fetch));

    return prompts.map((prompt) => {
      const rendered = this.known.get(identity(prompt)) as RenderedPrompt;
      const tokenized = rendered.tokenized as TokenPrompt;
      const { tokens, responseStart, labelTokens } = tokenized;
      if (tokens.length + spare > limits.promptTokens) {
        throw new FaithSteerError(
          `${prompt.name}: the prompt must have at most ${limits.promptTokens} tokens (the context), got ` +
            `${tokens.length + spare}. Nothing is truncated: shorten the item, or raise --context if the model allows.`,
        );
      }
      const key = hash("sha256", JSON.stringify([fingerprint, tokens, responseStart, labelTokens]), "base64url");
      return { ...rendered, tokenized, name: prompt.name, key: key.slice(0, 22), labels: prompt.labels };
    });
  }
}
