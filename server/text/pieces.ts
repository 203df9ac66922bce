/** A GGUF's vocabulary as plain data, so that tokens become text with no native call. */
export interface Pieces {
  /** Every token's bytes, one after the other. */
  bytes: Uint8Array;
  /** Where each token starts, and then where the last one ends. */
  starts: Uint32Array;
  endTokens: number[];
}

export function readingPieces({ bytes, starts, endTokens }: Pieces): {
  textOf(tokens: number[]): string;
  endsTurn(token: number): boolean;
} {
  return {
    textOf: (tokens) =>
      Buffer.concat(tokens.map((token) => bytes.subarray(starts[token], starts[token + 1]))).toString(),
    endsTurn: (token) => endTokens.includes(token),
  };
}
