import { readFileSync } from "node:fs";

export const TOKENIZERS = JSON.parse(
  readFileSync(new URL("../fixtures/tiny-tokenizers.json", import.meta.url), "utf8"),
);

/** The tokenizer files of one of the fixture's styles. */
export function tokenizerFiles(style: string, overrides: Record<string, unknown> = {}) {
  const { tokenizer, config } = TOKENIZERS.styles[style];
  return {
    "tokenizer.json": JSON.stringify(TOKENIZERS.tokenizers[tokenizer]),
    "tokenizer_config.json": JSON.stringify({ ...config, ...overrides }),
  };
}
