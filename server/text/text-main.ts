// The process of a GGUF's tokenizer. It is native code, and an abort there must not end the gRPC process.
import { answerCalls } from "../engine/answer-calls.js";
import type { PreparedModel } from "../models/prepare-model.js";
import { loadGgufTokenizer } from "./gguf-tokenizer.js";
import type { Pieces } from "./pieces.js";
import {
  type ChatPrompt,
  createPromptEncoder,
  type EncodedPrompt,
  type PromptEncoder,
  PromptError,
  type TextFacts,
} from "./prompt-encoder.js";

export type TextMethods = typeof methods;

let encoder: PromptEncoder;

const methods = {
  load({ ggufPath, weightsDigest }: PreparedModel): { facts: TextFacts; pieces: Pieces } {
    const tokenizer = loadGgufTokenizer(ggufPath, weightsDigest);
    encoder = createPromptEncoder(tokenizer);
    const { digest, hasChatTemplate, bos, chatTemplate, specialTokens } = encoder;
    return { facts: { digest, hasChatTemplate, bos, chatTemplate, specialTokens }, pieces: tokenizer.pieces };
  },

  encode([prompt, labels]: [ChatPrompt, string[]]): EncodedPrompt | { problem: string } {
    try {
      return encoder.encode(prompt, labels);
    } catch (error) {
      if (error instanceof PromptError) return { problem: error.message };
      throw error;
    }
  },

  tokenize: (text: string): number[] => encoder.tokenize(text),
};

answerCalls(methods);
