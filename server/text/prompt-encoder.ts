import { digestOf } from "../models/digest.js";
import type { PreparedModel } from "../models/prepare-model.js";
import { assemble, type Draft, type EncodedPrompt } from "./assemble.js";
import { loadCheckpointTokenizer } from "./checkpoint-tokenizer.js";
import type { Conversation } from "./conversation.js";
import { loadGgufTokenizer } from "./gguf-tokenizer.js";
import type { ModelTokenizer } from "./model-tokenizer.js";
import { PromptError } from "./prompt-error.js";
import { createPromptRenderer } from "./prompt-renderer.js";
import { shieldAll, shielding, unshielded } from "./shield.js";

export { type EncodedPrompt, PromptError };

export interface ChatPrompt extends Conversation {
  /** The start of the model's answer. */
  prefill: string;
}

export interface TextFacts extends Pick<ModelTokenizer, "bos" | "chatTemplate" | "specialTokens"> {
  /** Identifies the tokenizer and the template. */
  digest: string;
  hasChatTemplate: boolean;
}

export interface PromptEncoder extends TextFacts, Pick<ModelTokenizer, "tokenize" | "textOf" | "endsTurn"> {
  /** Renders a prompt, and lists the texts that must be tokenised for it. */
  draft(prompt: ChatPrompt, labels: string[]): Draft;
  /** Drafts, tokenises and assembles a prompt in one go. */
  encode(prompt: ChatPrompt, labels: string[]): EncodedPrompt;
}

export function loadTokenizer({ checkpointFolder, ggufPath, weightsDigest }: PreparedModel): ModelTokenizer {
  return checkpointFolder ? loadCheckpointTokenizer(checkpointFolder) : loadGgufTokenizer(ggufPath, weightsDigest);
}

export async function loadPromptEncoder(model: PreparedModel): Promise<PromptEncoder> {
  return createPromptEncoder(loadTokenizer(model));
}

export function createPromptEncoder(tokenizer: ModelTokenizer): PromptEncoder {
  const shield = shielding(tokenizer.controlTokens);
  const { bos, chatTemplate, specialTokens, turnMarkers, tokenize, textOf, endsTurn } = tokenizer;
  const { render, amendedSample } = createPromptRenderer(tokenizer);
  const draft = ({ prefill, history = [], ...rest }: ChatPrompt, labels: string[]): Draft => {
    const turns = history.map(({ role, ...said }) => ({ role, ...shieldAll(said, shield) }));
    const prompt = render({ ...shieldAll(rest, shield), history: turns });
    const cut = Math.max(0, ...turnMarkers.map((marker) => prompt.lastIndexOf(marker)));
    const endings = (labels.length > 0 ? labels : [""]).map((label) => shield(prefill + label));
    const tails = ["", ...endings].map((ending) => prompt.slice(cut) + ending);
    return { text: unshielded(prompt) + prefill, parts: [prompt.slice(0, cut), ...tails] };
  };
  return {
    digest: digestOf([tokenizer.digest, bos, chatTemplate, specialTokens, ...(amendedSample ? [amendedSample] : [])]),
    hasChatTemplate: Boolean(chatTemplate),
    ...{ bos, chatTemplate, specialTokens, tokenize, textOf, endsTurn, draft },
    encode(prompt, labels) {
      const { text, parts } = draft(prompt, labels);
      return { text, ...assemble(parts.map(tokenize), labels, bos) };
    },
  };
}
