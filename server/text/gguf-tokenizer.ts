import { baseBuild } from "../native/builds.js";
import { type LlamaLibraries, loadLibraries, type Pointer } from "../native/llama.js";
import { StartupError } from "../startup-error.js";
import type { ModelTokenizer } from "./model-tokenizer.js";
import { type Pieces, readingPieces } from "./pieces.js";
import { anyOf, hasShield, shielding, splitAtShields, unshielded } from "./shield.js";

const VOCAB_TYPE_NONE = 0;
const NO_TOKEN = -1;
// Bits of llama_token_attr. llama_tokenize reads special tokens only on request, and user-defined ones always.
const [SPECIAL, USER_DEFINED, STRIPS_LEFT, STRIPS_RIGHT] = [1 | 8, 16, 128, 256];
const MOST_BYTES_PER_TOKEN = 1024;

/** Loads only the vocabulary of a GGUF, for the life of the process. `digest` is the digest of the whole file. */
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
  const nativeTokenize = llama.func("int llama_tokenize(void*, void*, int, void*, int, bool, bool)");
  const tokenize = (text: string, readsSpecial: boolean): number[] => {
    const bytes = Buffer.from(text);
    const into = (ids: Int32Array): number =>
      nativeTokenize(vocab, bytes, bytes.length, ids, ids.length, false, readsSpecial);
    let ids = new Int32Array(bytes.length + 1);
    let count = into(ids);
    // A negative count is the size of buffer that llama.cpp needs.
    if (count < 0) {
      ids = new Int32Array(-count);
      count = into(ids);
    }
    return Array.from(ids.subarray(0, count));
  };

  const all = Array.from({ length: llama.func("int llama_vocab_n_tokens(void*)")(vocab) }, (_, token) => token);
  const attributesOf = llama.func("int llama_vocab_get_attr(void*, int)");
  const chatTemplate: string | undefined =
    llama.func("const char* llama_model_chat_template(void*, const char*)")(model, null) ?? undefined;
  const textsWith = (attribute: number): [string, number][] =>
    all.filter((token) => attributesOf(vocab, token) & attribute).map((token) => [textOf(vocab, token), token]);
  // Some models do not mark their template's tokens as special.
  const unmarked = textsWith(USER_DEFINED).filter(([text]) => text.trim() && chatTemplate?.includes(text));
  const controls = new Map([...textsWith(SPECIAL), ...unmarked]);
  controls.delete("");
  const shieldUnmarked = shielding(unmarked.map(([text]) => text));
  const atControls = new RegExp(`(${anyOf([...controls.keys()])})`, "u");
  /** Cuts the text at its special tokens as llama.cpp would, and tokenises the parts between them as plain text. */
  const tokenizeShielded = (text: string): number[] =>
    text.split(atControls).flatMap((part, index, parts) => {
      if (index % 2) return controls.get(part) as number;
      const strips = (at: number, side: number): boolean =>
        at in parts && Boolean(attributesOf(vocab, controls.get(parts[at])) & side);
      const started = strips(index - 1, STRIPS_RIGHT) ? part.trimStart() : part;
      const plain = unshielded(strips(index + 1, STRIPS_LEFT) ? started.trimEnd() : started);
      // llama.cpp cannot be told to overlook a user-defined token, so the text is cut inside it.
      return splitAtShields(shieldUnmarked(plain)).flatMap((piece) => tokenize(piece, false));
    });
  const pieces = readPieces(llama, vocab, all);
  return {
    tokenize: (text) => (hasShield(text) ? tokenizeShielded(text) : tokenize(text, true)),
    pieces,
    ...readingPieces(pieces),
    bos: addsBos ? idOf("bos") : undefined,
    chatTemplate,
    specialTokens,
    turnMarkers: [],
    controlTokens: [...controls.keys()],
    digest,
  };
}

function readPieces(llama: LlamaLibraries["llama"], vocab: Pointer, tokens: number[]): Pieces {
  const write = llama.func("int llama_token_to_piece(void*, int, void*, int, int, bool)");
  const endsGeneration = llama.func("bool llama_vocab_is_eog(void*, int)");
  const room = Buffer.alloc(MOST_BYTES_PER_TOKEN);
  const starts = new Uint32Array(tokens.length + 1);
  const each = tokens.map((token) => {
    const length = Math.max(0, write(vocab, token, room, room.length, 0, true));
    starts[token + 1] = starts[token] + length;
    return Buffer.from(room.subarray(0, length));
  });
  return { bytes: Buffer.concat(each), starts, endTokens: tokens.filter((token) => endsGeneration(vocab, token)) };
}
