// LongRoPE has one set of factors for prompts up to the model's original context, and one for longer ones. Transformers
// chooses by the prompt. llama.cpp chooses by the size of the cache, which is larger than any prompt.
import koffi from "koffi";
import { ggufParts } from "../models/model-files.js";
import type { LlamaLibraries, Pointer } from "../native/llama.js";

export interface LongRope {
  factors: "short" | "long";
  /** The most tokens that the short factors are for. */
  shortContext: number;
}

const InitParameters = koffi.struct({ noAlloc: "bool", context: "void*" });
// llama.h's llama_model_kv_override, with an integer in its union.
const Override = koffi.struct({
  tag: "int",
  key: koffi.array("char", 128),
  value: "int64_t",
  rest: koffi.array("char", 120),
});
const [INTEGER_TAG, GGUF_UINT32, GGUF_STRING] = [0, 4, 8];
const LARGER_THAN_ANY_CACHE = 2 ** 31 - 1;

/** Chooses the short factors unless `context` is too long for them. `kv_overrides` is llama.cpp's model parameter. */
export function chooseRopeFactors(
  libraries: LlamaLibraries,
  path: string,
  context = 0,
): { longRope?: LongRope; kv_overrides: Pointer | null } {
  const original = readOriginalContext(libraries, path);
  if (!original) return { kv_overrides: null };
  const { key, shortContext } = original;
  if (context > shortContext) return { longRope: { factors: "long", shortContext }, kv_overrides: null };
  // The list ends with an empty key.
  const kv_overrides: Pointer = koffi.alloc(Override, 2);
  koffi.encode(kv_overrides, Override, { tag: INTEGER_TAG, key, value: LARGER_THAN_ANY_CACHE, rest: "" });
  return { longRope: { factors: "short", shortContext }, kv_overrides };
}

export function ropeWarnings(longRope: LongRope | undefined): string[] {
  if (longRope?.factors !== "long") return [];
  return [
    `--context is over ${longRope.shortContext}, so every prompt gets LongRoPE's long factors, and those up to that ` +
      "length score otherwise than in Transformers. Leave --context out unless a prompt needs it.",
  ];
}

/** Undefined unless the model has both sets of factors. A file that cannot be read is left for the loader to explain. */
function readOriginalContext(
  { base }: LlamaLibraries,
  path: string,
): { key: string; shortContext: number } | undefined {
  const open = base.func("gguf_init_from_file", "void*", ["const char*", InitParameters]);
  const files: Pointer[] = ggufParts(path).flatMap((part) => open(part, { noAlloc: true, context: null }) ?? []);
  const read = (key: string, type: number, getter: string): unknown => {
    const index = base.func("int64_t gguf_find_key(void*, const char*)")(files[0], key);
    const isThere = index >= 0 && base.func("int gguf_get_kv_type(void*, int64_t)")(files[0], index) === type;
    return isThere ? base.func(`${getter}(void*, int64_t)`)(files[0], index) : undefined;
  };
  try {
    const findTensor = base.func("int64_t gguf_find_tensor(void*, const char*)");
    if (!files.some((file) => findTensor(file, "rope_factors_long.weight") >= 0)) return undefined;
    const architecture = read("general.architecture", GGUF_STRING, "const char* gguf_get_val_str");
    const integer = (key: string): unknown => read(key, GGUF_UINT32, "uint32_t gguf_get_val_u32");
    const key = `${architecture}.rope.scaling.original_context_length`;
    return { key, shortContext: Number(integer(key) ?? integer(`${architecture}.context_length`)) };
  } finally {
    for (const file of files) base.func("void gguf_free(void*)")(file);
  }
}
