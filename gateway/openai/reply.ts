import { randomUUID } from "node:crypto";
import type { TokenLogProb } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { CommonFields } from "./common-fields.js";
import type { Written } from "./generate.js";
import type { Exchange } from "./route.js";

/** A prompt's first token has no probability. */
export type Scored = Omit<TokenLogProb, "logProb"> & { logProb: number | null };

/** Some or all of one choice. */
export interface Part {
  index: number;
  text: string;
  /** They come whole, with the finish. */
  calls?: { id: string; type: "function"; function: { name: string; arguments: string } }[];
  finish?: Written["finish"] | "tool_calls";
  tokens: Scored[];
}

/** How chats differ from completions. */
export interface Format {
  idPrefix: string;
  object: string;
  chunkObject: string;
  whole(part: Part): object;
  /** Gives the `choices` entry of each chunk that this part is streamed as. */
  chunks(part: Part): object[];
}

/** Gathers the choices and the usage, and sends them as they come or as one body. */
export class Reply {
  private readonly head: object;
  private readonly held: (Part | undefined)[] = [];
  private readonly used = { prompt: 0, completion: 0 };

  constructor(
    private readonly exchange: Exchange,
    private readonly request: CommonFields,
    private readonly format: Format,
    about: { system_fingerprint: string; fired?: Record<string, boolean> },
  ) {
    this.head = {
      id: `${format.idPrefix}-${randomUUID()}`,
      object: request.stream ? format.chunkObject : format.object,
      created: Math.floor(Date.now() / 1000),
      model: request.model,
      ...about,
    };
  }

  count(kind: "prompt" | "completion", tokens: number): void {
    this.used[kind] += tokens;
    this.exchange.countTokens(kind, tokens);
  }

  add({ index, text, tokens, calls, finish }: Part): void {
    const part = this.held[index] ?? { index, text: "", tokens: [] };
    part.text += text;
    for (const token of tokens) part.tokens.push(token);
    part.calls = calls;
    part.finish = finish;
    const isSent = this.request.stream && (text !== "" || finish !== undefined);
    this.held[index] = isSent ? undefined : part;
    if (!isSent) return;
    const usage = this.request.stream_options?.include_usage ? null : undefined;
    for (const choice of this.format.chunks(part)) this.exchange.emit({ ...this.head, choices: [choice], usage });
  }

  end(): object | undefined {
    const { prompt, completion } = this.used;
    const usage = { prompt_tokens: prompt, completion_tokens: completion, total_tokens: prompt + completion };
    if (!this.request.stream) {
      return { ...this.head, choices: this.held.map((part) => this.format.whole(part as Part)), usage };
    }
    if (this.request.stream_options?.include_usage) this.exchange.emit({ ...this.head, choices: [], usage });
    return undefined;
  }
}
