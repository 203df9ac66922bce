import { baseBuild } from "../native/builds.js";
import { loadLibraries, type Pointer } from "../native/llama.js";
import { StartupError } from "../startup-error.js";
import type { ModelTokenizer } from "./model-tokenizer.js";

const VOCAB_TYPE_NONE = 0;
const NO_TOKEN = -1;
const MOST_BYTES_PER_TOKEN = 1024;

/** Loads only the vocabulary of a GGUF, for the life of the process. `digest` is that of the file, which holds it. */
export function loadGgufTokenizer(path: string, digest: string): ModelTokenizer {
  const { llama, takeErrors } = loadLibraries(baseBuild());
  const defaults = llama.func("llama_model_params llama_model_default_params()")();
  const load = llama.func("void* llama_model_load_from_file(const char*, llama_model_params)");
  const model: Pointer | null = load(path, { ...defaults, vocab_only: true });
  if (!model) throw new StartupError(`llama.cpp cannot load ${path}: ${takeErrors()}`);
  const vocab: Pointer = llama.func("void* llama_model_get_vocab(void*)")(model);
  if (llama.func("int llama_vocab_type(void*)")(vocab) === VOCAB_TYPE_NONE) {
    throw new StartupError(`${path} has no tokenizer. If FaithSteer converted it, give the original checkpoint.`);
  }

  const idOf = (kind: string): number => llama.func(`int llama_vocab_${kind}(void*)`)(vocab);
  const textOf = llama.func("const char* llama_vocab_get_text(void*, int)");
  const specialTokens = Object.fromEntries(
    ["bos", "eos", "pad"]
      .filter((kind) => idOf(kind) !== NO_TOKEN)
      .map((kind) => [`${kind}_token`, textOf(vocab, idOf(kind))]),
  );
  const addsBos: boolean = llama.func("bool llama_vocab_get_add_bos(void*)")(vocab) && idOf("bos") !== NO_TOKEN;
  const tokenize = llama.func("int llama_tokenize(void*, void*, int, void*, int, bool, bool)");
  const writePiece = llama.func("int llama_token_to_piece(void*, int, void*, int, int, bool)");
  const endsGeneration = llama.func("bool llama_vocab_is_eog(void*, int)");
  return {
    tokenize(text) {
      const bytes = Buffer.from(text);
      const into = (ids: Int32Array): number => tokenize(vocab, bytes, bytes.length, ids, ids.length, false, true);
      let ids = new Int32Array(bytes.length + 1);
      let count = into(ids);
      // A negative count is the room that it needs.
      if (count < 0) {
        ids = new Int32Array(-count);
        count = into(ids);
      }
      return Array.from(ids.subarray(0, count));
    },
    textOf(tokens) {
      const text = Buffer.alloc(MOST_BYTES_PER_TOKEN * tokens.length);
      let length = 0;
      for (const token of tokens)
        length += Math.max(0, writePiece(vocab, token, text.subarray(length), MOST_BYTES_PER_TOKEN, 0, true));
      return text.toString("utf8", 0, length);
    },
    endsTurn: (token) => endsGeneration(vocab, token),
    bos: addsBos ? idOf("bos") : undefined,
    chatTemplate: llama.func("const char* llama_model_chat_template(void*, const char*)")(model, null) ?? undefined,
    specialTokens,
    digest,
  };
}
