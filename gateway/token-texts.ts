import type { DeepPartial, Passage, TextPrompt, TokenPrompt } from "../proto/generated/faithsteer/v1/faithsteer.js";
import type { Ask } from "./upstream.js";

/** Gives each passage its text and its tokens. */
export async function transcribe(
  ask: Ask,
  field: string,
  passages: Partial<Passage>[],
  mustFit = false,
): Promise<Passage[]> {
  return (await ask(field, (client, options) => client.transcribe({ passages, mustFit }, options))).passages;
}

/** Puts a conversation through the model's template. */
export async function render(ask: Ask, prompt: DeepPartial<TextPrompt>): Promise<TokenPrompt> {
  const { prompts } = await ask("messages", (client, options) => client.tokenize({ prompts: [prompt] }, options));
  return prompts[0].tokenized as TokenPrompt;
}

/** Gives what each token reads as within a text. */
export type TextsOf = (ask: Ask, tokens: number[]) => Promise<Map<number, string>>;

/** Nothing is kept between requests, because a faster answer would tell a caller which tokens the others have sent. */
export async function tokenTexts(startUp: Ask, perCall: number): Promise<TextsOf> {
  // A word goes before each token, since some tokenizers drop the space at the start of a text.
  const [{ tokens: wordTokens }] = await transcribe(startUp, "prompt", [{ text: "a" }]);
  const [word] = await transcribe(startUp, "prompt", [{ tokens: wordTokens }]);
  return async (ask, tokens) => {
    const texts = new Map<number, string>();
    const distinct = [...new Set(tokens)];
    while (distinct.length > 0) {
      const part = distinct.splice(0, perCall);
      const passages = part.map((token) => ({ tokens: [...word.tokens, token] }));
      for (const [index, { text }] of (await transcribe(ask, "prompt", passages)).entries()) {
        texts.set(part[index], text.slice(word.text.length));
      }
    }
    return texts;
  };
}
