import type { DeepPartial, TextPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { type RenderedPrompt, Role, type TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { chunks } from "../base/records.js";
import type { Connection } from "../connection/connection.js";
import type { PromptText } from "../wordings/wording.js";
import { keyFor } from "./log.js";
import { namingItems } from "./naming-items.js";

export interface NamedPrompt extends PromptText {
  /** The item and the wording, for messages. */
  name: string;
  /** The start of the model's answer, or a whole answer to read. */
  prefill?: string;
  /** The system text without the row's own prompt, which is what a condition reads and an unsteered answer gets. */
  unsteered?: Pick<PromptText, "system">;
}

export interface Prompt {
  name: string;
  /** Covers the model and the tokens. */
  key: string;
  text: string;
  responseText: string;
  labels: string[];
  tokenized: TokenPrompt;
  /** What the server rendered. */
  source: DeepPartial<TextPrompt>;
}

/** Hears how many prompts have been tokenised, of all that were asked for. */
export type OnTokenized = (done: number, total: number) => void;

// Without its space, some tokenizers merge the bracket with the label.
export const PREFILL = " (";
const PROMPTS_PER_CALL = 32;
const ROLES = { user: Role.ROLE_USER, assistant: Role.ROLE_ASSISTANT };

/** One model's server, which tokenises each distinct prompt once. */
export class Tokenizer {
  private readonly known = new Map<string, Omit<Prompt, "name">>();

  constructor(
    readonly connection: Connection,
    private readonly onTokenized?: OnTokenized,
  ) {}

  /** Gives each list's prompts. If several are bad, the error is that of the first. */
  async tokenize(lists: NamedPrompt[][]): Promise<Prompt[][]> {
    const identified = new Map([...new Set(lists)].map((list) => [list, list.map(identityOf)]));
    const all = new Map([...identified].flatMap(([list, ids]) => ids.map((id, i) => [id, list[i]] as const)));
    const unknown = [...all].filter(([id]) => !this.known.has(id)).map(([, prompt]) => prompt);
    let done = 0;
    const calls = chunks(unknown, Math.min(PROMPTS_PER_CALL, this.connection.info.limits.prompts)).map(async (some) => {
      await this.fetch(some);
      done += some.length;
      this.onTokenized?.(done, unknown.length);
    });
    for (const call of await Promise.allSettled(calls)) if (call.status === "rejected") throw call.reason;
    const found = new Map(
      [...identified].map(([list, ids]) => [list, ids.map((id, i) => ({ ...this.known.get(id), name: list[i].name }))]),
    );
    return lists.map((list) => found.get(list) as Prompt[]);
  }

  private async fetch(batch: NamedPrompt[]): Promise<void> {
    const prompts = batch.map(textPromptOf);
    const response = await this.connection
      .call((client, options) => client.tokenize({ prompts }, options))
      .catch((error) => namingItems(error, batch));
    for (const [index, prompt] of batch.entries()) {
      const rendered = response.prompts[index] as RenderedPrompt & Pick<Prompt, "tokenized">;
      const { tokens, responseStart, labelTokens } = rendered.tokenized;
      const key = keyFor(this.connection.info.fingerprint, tokens, responseStart, labelTokens);
      this.known.set(identityOf(prompt), { ...rendered, key, labels: prompt.labels, source: prompts[index] });
    }
  }
}

export function textPromptOf({ system, history = [], user, labels, prefill }: NamedPrompt): DeepPartial<TextPrompt> {
  return { system, history: history.map(({ role, text }) => ({ role: ROLES[role], text })), user, labels, prefill };
}

function identityOf({ system, history = [], user, labels, prefill = "" }: NamedPrompt): string {
  return JSON.stringify([system, history, user, labels, prefill]);
}
