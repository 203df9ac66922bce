import type { DeepPartial, Passage, TextPrompt, TokenPrompt } from "../proto/generated/faithsteer/v1/faithsteer.js";
import type { Ask } from "./upstream.js";

/** Gives each passage its text and its tokens. */
export async function transcribe(ask: Ask, field: string, passages: Partial<Passage>[]): Promise<Passage[]> {
  return (await ask(field, (client, options) => client.transcribe({ passages }, options))).passages;
}

/** Puts a conversation through the model's template. */
export async function render(ask: Ask, prompt: DeepPartial<TextPrompt>): Promise<TokenPrompt> {
  const { prompts } = await ask("messages", (client, options) => client.tokenize({ prompts: [prompt] }, options));
  return prompts[0].tokenized as TokenPrompt;
}

/** What each token reads as within a text. The servers are asked about a token once. */
export class TokenTexts {
  private readonly known = new Map<number, string>();

  private constructor(
    /** It goes before each token, since some tokenizers drop the space at a text's start. */
    private readonly word: Passage,
    private readonly perCall: number,
  ) {}

  static async open(ask: Ask, perCall: number): Promise<TokenTexts> {
    const [{ tokens }] = await transcribe(ask, "prompt", [{ text: "a" }]);
    const [word] = await transcribe(ask, "prompt", [{ tokens }]);
    return new TokenTexts(word, perCall);
  }

  async of(ask: Ask, tokens: number[]): Promise<string[]> {
    const unknown = [...new Set(tokens)].filter((token) => !this.known.has(token));
    while (unknown.length > 0) {
      const part = unknown.splice(0, this.perCall);
      const passages = part.map((token) => ({ tokens: [...this.word.tokens, token] }));
      for (const [index, { text }] of (await transcribe(ask, "prompt", passages)).entries()) {
        this.known.set(part[index], text.slice(this.word.text.length));
      }
    }
    return tokens.map((token) => this.known.get(token) as string);
  }
}
