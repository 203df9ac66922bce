// A tokenizer's own process. It takes long texts, which would hold up the gRPC process, and all of a GGUF's texts, because
// llama.cpp's tokenizer is native code that can abort.
import { answerCalls } from "../engine/answer-calls.js";
import type { PreparedModel } from "../models/prepare-model.js";
import type { Pieces } from "./pieces.js";
import { createPromptEncoder, loadTokenizer, type PromptEncoder, type TextFacts } from "./prompt-encoder.js";
import { textWork } from "./text-work.js";

export type TextMethods = typeof methods;

let encoder: PromptEncoder;

const methods = {
  ...textWork(() => encoder),
  load(model: PreparedModel): { facts: TextFacts; pieces?: Pieces } {
    const tokenizer = loadTokenizer(model);
    encoder = createPromptEncoder(tokenizer);
    const { digest, hasChatTemplate, bos, chatTemplate, specialTokens } = encoder;
    return { facts: { digest, hasChatTemplate, bos, chatTemplate, specialTokens }, pieces: tokenizer.pieces };
  },
};

answerCalls(methods);
