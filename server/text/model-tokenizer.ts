import type { Pieces } from "./pieces.js";

/** A model's tokenizer and template, from either a checkpoint's files or a GGUF. */
export interface ModelTokenizer {
  /** Reads special tokens in `text` as such, unless they are shielded (shield.ts), and adds none. */
  tokenize(text: string): number[];
  /** The text includes any special tokens. */
  textOf(tokens: number[]): string;
  endsTurn(token: number): boolean;
  /** The token that a prompt must start with, if the model wants one. */
  bos?: number;
  chatTemplate?: string;
  /** `bos_token`, `eos_token` and so on, which templates refer to. */
  specialTokens: Record<string, string>;
  /** The texts of all the tokens that only a template should write. */
  controlTokens: string[];
  /** The template's added tokens, before which any text can be cut without changing its tokens. */
  turnMarkers: string[];
  /** A GGUF's vocabulary, from which another process can turn tokens into text. */
  pieces?: Pieces;
  /** Identifies the vocabulary and its rules. */
  digest: string;
}
