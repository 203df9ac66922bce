// A checkpoint's tokenizer as GGUF metadata. The export's proof compares the two tokenizers' ids.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { HeaderValues } from "../models/convert/gguf-header.js";
import { StartupError } from "../startup-error.js";
import { loadCheckpointTokenizer } from "../text/checkpoint-tokenizer.js";

interface Stage {
  type: string;
  pattern?: { Regex?: string };
  prepend_scheme?: string;
  add_prefix_space?: boolean;
  normalizers?: Stage[];
  pretokenizers?: Stage[];
}

interface TokenizerFile {
  model: Pick<Stage, "type"> & {
    vocab: Record<string, number>;
    merges: (string | string[])[];
    byte_fallback?: boolean;
    ignore_merges?: boolean;
  };
  added_tokens?: { id: number; content: string; special: boolean }[];
  normalizer?: Stage | null;
  pre_tokenizer?: Stage | null;
}

// Values of llama_token_type.
const [NORMAL, CONTROL, USER_DEFINED, UNUSED, BYTE] = [1n, 3n, 4n, 5n, 6n];

const CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)";
const LEAD = String.raw`[^\r\n\p{L}\p{N}]?`;
const [UPPER, LOWER] = [String.raw`[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`, String.raw`[\p{Ll}\p{Lm}\p{Lo}\p{M}]`];
const SPACES = String.raw`\s*[\r\n]+|\s+(?!\S)|\s+`;
const plainWords = (digits: string): string =>
  String.raw`${CONTRACTION}|${LEAD}\p{L}+|\p{N}${digits}| ?[^\s\p{L}\p{N}]+[\r\n]*|${SPACES}`;
const casedWords = (ending: string, digits: string): string =>
  String.raw`${LEAD}${UPPER}*${LOWER}+${ending}|${LEAD}${UPPER}+${LOWER}*${ending}|\p{N}${digits}| ?[^\s\p{L}\p{N}]+[\r\n/]*|${SPACES}`;

/** llama.cpp knows the ways of splitting text by name only. The keys are what comes before the ByteLevel stage. */
const SPLITS = new Map([
  ["", "gpt-2"],
  ["Digits", "smollm"],
  [plainWords("{1,3}"), "llama-bpe"],
  [plainWords(""), "qwen2"],
  [String.raw`${CONTRACTION}|${LEAD}[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|${SPACES}`, "qwen35"],
  [casedWords("", ""), "tekken"],
  [casedWords(`${CONTRACTION}?`, "{1,3}"), "gpt-4o"],
]);

/** `size` is the number of rows in the embedding, which may have more than the tokenizer has tokens. */
export function vocabularyOf(folder: string, size: number): HeaderValues {
  const { bos, chatTemplate, specialTokens, controlTokens, endsTurn } = loadCheckpointTokenizer(folder);
  const file: TokenizerFile = JSON.parse(readFileSync(join(folder, "tokenizer.json"), "utf8"));
  const { model, added_tokens: added = [] } = file;
  if (model.type !== "BPE") throw unknownTokenizer();
  const tokens = Array.from({ length: size }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => UNUSED);
  const define = (id: number, text: string, type: bigint): void => {
    if (id < size) [tokens[id], types[id]] = [text, type];
  };
  for (const [text, id] of Object.entries(model.vocab))
    define(id, text, model.byte_fallback && /^<0x[0-9A-F]{2}>$/.test(text) ? BYTE : NORMAL);
  for (const { id, content, special } of added) define(id, content, special ? CONTROL : USER_DEFINED);

  const idOf = (text?: string): number => tokens.indexOf(text as string);
  const eos = idOf(specialTokens.eos_token);
  const ends = controlTokens.map(idOf).filter((id) => id !== eos && endsTurn(id));
  const ids = {
    ...{ bos: bos ?? idOf(specialTokens.bos_token), eos, eot: ends[0], eom: ends[1] },
    ...{ unknown: idOf(specialTokens.unk_token), padding: idOf(specialTokens.pad_token) },
  };
  const values: HeaderValues = {
    ...rulesOf(file, tokens, Boolean(chatTemplate)),
    ...{ tokens, token_type: types, add_bos_token: bos !== undefined, add_eos_token: false },
    ...Object.fromEntries(
      Object.entries(ids).flatMap(([kind, id]) => (id >= 0 ? [[`${kind}_token_id`, BigInt(id)]] : [])),
    ),
  };
  return {
    ...Object.fromEntries(Object.entries(values).map(([key, value]) => [`tokenizer.ggml.${key}`, value])),
    "tokenizer.chat_template": chatTemplate,
  };
}

function rulesOf({ model, normalizer, pre_tokenizer }: TokenizerFile, tokens: string[], isChat: boolean): HeaderValues {
  const pairs = model.merges.map((merge) => (typeof merge === "string" ? merge.split(" ") : merge));
  const splits = pre_tokenizer?.pretokenizers ?? [pre_tokenizer ?? []].flat();
  if (model.byte_fallback) {
    // SentencePiece makes the piece with the highest score first, as BPE makes the earliest merge first.
    const ranks = new Map(pairs.map((pair, rank) => [pair.join(""), rank] as const).reverse());
    const scores = Float32Array.from(tokens, (text) => -(ranks.get(text) ?? pairs.length));
    // llama.cpp puts the space after every special token too. "first" puts none into a chat, which opens with one.
    const addsSpace = [...(normalizer?.normalizers ?? []), ...splits].some(
      ({ type, prepend_scheme: scheme = "always" }) =>
        type === "Prepend" || (type === "Metaspace" && (scheme === "always" || (scheme === "first" && !isChat))),
    );
    return { model: "llama", scores, add_space_prefix: addsSpace };
  }
  const before = splits.filter(({ type }) => type !== "ByteLevel").map(({ type, pattern }) => pattern?.Regex ?? type);
  const name = SPLITS.get(before.join());
  if (!name) throw unknownTokenizer();
  // Llama 3 takes a word that is a token as it is. DBRX splits text in the same way, and always follows the merges.
  const pre = name === "llama-bpe" && !model.ignore_merges ? "dbrx" : name;
  return { model: "gpt2", pre, merges: pairs.map((pair) => pair.join(" ")) };
}

function unknownTokenizer(): StartupError {
  return new StartupError(
    "FaithSteer cannot write this model's tokenizer into a GGUF. Export to a folder, or judge a published GGUF of the model and export that run.",
  );
}
