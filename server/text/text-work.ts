import type { Draft } from "./assemble.js";
import { type ChatPrompt, type PromptEncoder, PromptError } from "./prompt-encoder.js";

/** The steps of encoding. Their arguments and results are plain data, so they can also run in another process. */
export type TextWork = {
  draft(job: [prompt: ChatPrompt, labels: string[]]): Draft | { problem: string };
  tokenize(texts: string[]): number[][];
  /** After how many characters a text has surely more than `most` tokens. It is 0 if the text may fit. */
  findOverflow(job: [text: string, most: number]): number;
};

// Short pieces are quick to tokenise, even where the text is one unbroken word.
const PIECES = /.{1,2048}/gsu;
// A cut through a word or a special token adds fewer tokens than this.
const TOKENS_PER_CUT = 32;

export function textWork(encoderOf: () => PromptEncoder): TextWork {
  return {
    draft([prompt, labels]) {
      try {
        return encoderOf().draft(prompt, labels);
      } catch (error) {
        if (error instanceof PromptError) return { problem: error.message };
        throw error;
      }
    },
    tokenize: (texts) => texts.map(encoderOf().tokenize),
    findOverflow([text, most]) {
      let tokens = 0;
      for (const { 0: piece, index } of text.matchAll(PIECES)) {
        tokens += Math.max(0, encoderOf().tokenize(piece).length - TOKENS_PER_CUT);
        if (tokens > most) return index + piece.length;
      }
      return 0;
    },
  };
}
