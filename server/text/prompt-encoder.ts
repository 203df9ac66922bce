import { digestOf } from "../models/digest.js";
import type { PreparedModel } from "../models/prepare-model.js";
import { loadCheckpointTokenizer } from "./checkpoint-tokenizer.js";
import { loadGgufTokenizer } from "./gguf-tokenizer.js";
import { shielding, unshielded } from "./literal.js";
import type { ModelTokenizer } from "./model-tokenizer.js";
import { PromptError } from "./prompt-error.js";
import { type Conversation, createPromptRenderer } from "./prompt-renderer.js";

export { PromptError };

export interface ChatPrompt extends Conversation {
  /** The start of the model's answer. */
  prefill: string;
}

export interface EncodedPrompt {
  /** The rendered prompt and the prefill. */
  text: string;
  /** Of the prompt and the prefill: all that comes before a label's last token. */
  tokens: number[];
  /** The index of the last token of the generation prompt. */
  responseStart: number;
  labelTokens: number[];
}

export interface TextFacts extends Pick<ModelTokenizer, "bos" | "chatTemplate" | "specialTokens"> {
  /** Of the tokenizer and the template. */
  digest: string;
  hasChatTemplate: boolean;
}

export interface PromptEncoder extends TextFacts, Pick<ModelTokenizer, "tokenize" | "textOf" | "endsTurn"> {
  encode(prompt: ChatPrompt, labels: string[]): EncodedPrompt;
}

export async function loadPromptEncoder(model: PreparedModel): Promise<PromptEncoder> {
  return createPromptEncoder(
    model.checkpointFolder
      ? await loadCheckpointTokenizer(model.checkpointFolder)
      : loadGgufTokenizer(model.ggufPath, model.weightsDigest),
  );
}

export function createPromptEncoder(tokenizer: ModelTokenizer): PromptEncoder {
  const shield = shielding(tokenizer.controlTokens);
  const { bos, chatTemplate, specialTokens } = tokenizer;
  const { render, amendedSample } = createPromptRenderer(tokenizer);
  const tokenize = (text: string): number[] => {
    const tokens = tokenizer.tokenize(text);
    return bos === undefined || tokens[0] === bos ? tokens : [bos, ...tokens];
  };
  return {
    digest: digestOf([tokenizer.digest, bos, chatTemplate, specialTokens, ...(amendedSample ? [amendedSample] : [])]),
    hasChatTemplate: Boolean(chatTemplate),
    ...{ bos, chatTemplate, specialTokens },
    tokenize: tokenizer.tokenize,
    textOf: tokenizer.textOf,
    endsTurn: tokenizer.endsTurn,
    encode({ system, history = [], user, prefill }, labels) {
      const turns = history.map(({ role, content }) => ({ role, content: shield(content) }));
      const prompt = render({ system: system && shield(system), history: turns, user: shield(user) });
      const text = prompt + shield(prefill);
      const answers = labels.map((label) => tokenize(prompt + shield(prefill + label)));
      const tokens = labels.length > 0 ? sharedTokens(labels, answers) : tokenize(text);
      if (tokens.length === 0) throw new PromptError("The prompt has no tokens. It needs at least 1.");
      const promptTokens = tokenize(prompt);
      // Where the prefill merges with the end of the prompt, the response starts at the merged token.
      const responseStart = Math.min(commonLength(promptTokens, tokens), promptTokens.length - 1, tokens.length - 1);
      const labelTokens = answers.map((answer) => answer[tokens.length]);
      return { text: unshielded(text), tokens, responseStart: Math.max(responseStart, 0), labelTokens };
    },
  };
}

/** The tokens that come before the last one, which alone must tell the answers apart. */
function sharedTokens(labels: string[], answers: number[][]): number[] {
  if (labels.includes("")) throw new PromptError(`labels[${labels.indexOf("")}] is empty.`);
  const length = answers[0].length - 1;
  answers.forEach((answer, index) => {
    const named = (other: number): string =>
      `The labels ${JSON.stringify(labels[other])} and ${JSON.stringify(labels[index])}`;
    if (answer.length !== length + 1 || commonLength(answer, answers[0]) < length) {
      throw new PromptError(
        `${named(0)} must differ in their last token only, but differ before it with this tokenizer.`,
      );
    }
    const twin = answers.findIndex((other) => other[length] === answer[length]);
    if (twin < index)
      throw new PromptError(`${named(twin)} must differ in their last token, but both end in ${answer[length]}.`);
  });
  return answers[0].slice(0, length);
}

function commonLength(first: number[], second: number[]): number {
  const difference = first.findIndex((token, index) => token !== second[index]);
  return difference < 0 ? first.length : difference;
}
