import { readFileSync } from "node:fs";
import { prepareModel } from "../../server/models/prepare-model.js";
import { folderWith } from "../models/scratch.js";
import { checkpointFiles, TINY } from "../models/tiny-checkpoint.js";
import { TOKENIZERS } from "./tiny-tokenizer.js";

const [UINT32, INT32, FLOAT32, BOOL, STRING, ARRAY] = [4, 5, 6, 7, 8, 9];
const [NORMAL, CONTROL, USER_DEFINED, UNUSED, BYTE] = [1, 3, 4, 5, 6];
const [COUNT_AT, ENTRIES_AT, ALIGNMENT] = [16, 24, 32];

const u32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const u64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const f32 = (value: number) => Buffer.from(Float32Array.of(value).buffer);
const text = (value: string) => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
const entry = (key: string, type: number, value: Buffer) => Buffer.concat([text(key), u32(type), value]);
const list = (key: string, type: number, items: Buffer[]) =>
  entry(key, ARRAY, Buffer.concat([u32(type), u64(items.length), ...items]));

/** The tiny Llama as a GGUF that carries one of the fixture's tokenizers, as a published GGUF does. */
export async function ggufWithVocabulary(style: string, integers: Record<string, number> = {}) {
  const converted = await prepareModel(folderWith(checkpointFiles("llama")), { precision: "f32", fastBf16: false });
  return withVocabulary(readFileSync(converted.ggufPath), style, integers);
}

/** Of a GGUF that has none. */
export function withVocabulary(file: Buffer, style: string, integers: Record<string, number> = {}) {
  const none = entry("tokenizer.ggml.model", STRING, text("none"));
  const entries = vocabularyEntries(style);
  for (const [key, value] of Object.entries(integers)) entries.push(entry(key, UINT32, u32(value)));
  // Padding of the right length keeps the tensors' data aligned.
  const growth = Buffer.concat([...entries, entry("test.padding", STRING, text(""))]).length - none.length;
  entries.push(entry("test.padding", STRING, text("x".repeat(ALIGNMENT - (growth % ALIGNMENT)))));
  return Buffer.concat([
    file.subarray(0, COUNT_AT),
    u64(Number(file.readBigUInt64LE(COUNT_AT)) + entries.length - 1),
    file.subarray(ENTRIES_AT, file.indexOf(none)),
    ...entries,
    file.subarray(file.indexOf(none) + none.length),
  ]);
}

function vocabularyEntries(style: string) {
  const { tokenizer, config } = TOKENIZERS.styles[style];
  const { model, added_tokens } = TOKENIZERS.tokenizers[tokenizer];
  const pieces = Array.from({ length: TINY.models.llama.config.vocab_size }, (_, id) => ({
    piece: `[${id}]`,
    type: UNUSED,
  }));
  for (const [piece, id] of Object.entries<number>(model.vocab)) {
    pieces[id] = { piece, type: piece.startsWith("<0x") ? BYTE : NORMAL };
  }
  for (const { id, content, special } of added_tokens)
    pieces[id] = { piece: content, type: special ? CONTROL : USER_DEFINED };
  const idOf = (token) => pieces.findIndex(({ piece }) => piece === (token.content ?? token));
  const rules = model.byte_fallback
    ? [
        entry("tokenizer.ggml.model", STRING, text("llama")),
        list(
          "tokenizer.ggml.scores",
          FLOAT32,
          pieces.map((_, id) => f32(-id)),
        ),
        entry("tokenizer.ggml.add_space_prefix", BOOL, Buffer.of(Number(tokenizer === "llama2"))),
      ]
    : [
        entry("tokenizer.ggml.model", STRING, text("gpt2")),
        entry("tokenizer.ggml.pre", STRING, text(tokenizer === "qwen" ? "qwen2" : "llama-bpe")),
        list(
          "tokenizer.ggml.merges",
          STRING,
          model.merges.map((pair: string[]) => text(pair.join(" "))),
        ),
      ];
  return [
    ...rules,
    list(
      "tokenizer.ggml.tokens",
      STRING,
      pieces.map(({ piece }) => text(piece)),
    ),
    list(
      "tokenizer.ggml.token_type",
      INT32,
      pieces.map(({ type }) => u32(type)),
    ),
    entry("tokenizer.ggml.bos_token_id", UINT32, u32(idOf(config.bos_token ?? config.eos_token))),
    entry("tokenizer.ggml.eos_token_id", UINT32, u32(idOf(config.eos_token))),
    entry("tokenizer.ggml.add_bos_token", BOOL, Buffer.of(Number(config.add_bos_token ?? true))),
    ...(config.chat_template ? [entry("tokenizer.chat_template", STRING, text(config.chat_template))] : []),
  ];
}
