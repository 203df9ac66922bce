import koffi from "koffi";
import { baseBuild } from "../../native/builds.js";
import { loadLibraries, type Pointer } from "../../native/llama.js";
import { StartupError } from "../../startup-error.js";
import type { Metadata } from "./config.js";
import { FORMATS, type Precision } from "./number-formats.js";

/** Each tensor's data starts at a multiple of this. */
export const GGUF_ALIGNMENT = 32;

export interface GgufTensor {
  name: string;
  /** Outermost first, as in PyTorch. */
  shape: number[];
  format: Precision;
}

/** Undefined removes a key. */
export type HeaderValues = Record<string, Metadata[string] | boolean | string[] | Float32Array | undefined>;

const [GGUF_TYPE_INT32, GGUF_TYPE_FLOAT32] = [5, 6];
const ReadParams = koffi.struct({ no_alloc: "bool", ctx: "void*" });
const InitParams = koffi.struct({ mem_size: "size_t", mem_buffer: "void*", no_alloc: "bool" });

/**
 * The bytes of a GGUF file that come before the tensors' data, from ggml's own writer. A tensor's `type` is an
 * `enum ggml_type`. With `basis`, the header starts from that GGUF's metadata.
 */
export function ggufHeader(
  metadata: HeaderValues,
  tensors: (GgufTensor | (Omit<GgufTensor, "format"> & { type: number }))[],
  basis?: string,
): Buffer {
  const { base } = loadLibraries(baseBuild());
  const free = base.func("void gguf_free(void*)");
  const remove = base.func("int64_t gguf_remove_key(void*, const char*)");
  const setBoolean = base.func("void gguf_set_val_bool(void*, const char*, bool)");
  const setStrings = base.func("void gguf_set_arr_str(void*, const char*, const char**, size_t)");
  const setInteger = base.func("void gguf_set_val_u32(void*, const char*, uint32_t)");
  const setFloat = base.func("void gguf_set_val_f32(void*, const char*, float)");
  const setString = base.func("void gguf_set_val_str(void*, const char*, const char*)");
  const setArray = base.func("void gguf_set_arr_data(void*, const char*, int, const void*, size_t)");
  const newTensor = base.func("void* ggml_new_tensor(void*, int, int, const int64_t*)");
  const setName = base.func("void* ggml_set_name(void*, const char*)");
  const addTensor = base.func("void gguf_add_tensor(void*, void*)");

  const mem_size = (tensors.length + 1) * Number(base.func("size_t ggml_tensor_overhead()")());
  const arena: Pointer = base.func("ggml_init", "void*", [InitParams])({ mem_size, mem_buffer: null, no_alloc: true });
  const gguf: Pointer = base.func("void* gguf_init_empty()")();
  try {
    if (basis !== undefined) {
      const read = base.func("gguf_init_from_file", "void*", ["const char*", ReadParams]);
      const earlier: Pointer | null = read(basis, { no_alloc: true, ctx: null });
      if (!earlier) throw new StartupError(`${basis} cannot be read as a GGUF file.`);
      base.func("void gguf_set_kv(void*, void*)")(gguf, earlier);
      free(earlier);
    }
    for (const [key, value] of Object.entries(metadata)) {
      if (value === undefined) remove(gguf, key);
      else if (typeof value === "string") setString(gguf, key, value);
      else if (typeof value === "boolean") setBoolean(gguf, key, value);
      else if (typeof value !== "object") (typeof value === "bigint" ? setInteger : setFloat)(gguf, key, Number(value));
      else if (value instanceof Float32Array) setArray(gguf, key, GGUF_TYPE_FLOAT32, value, value.length);
      else if (typeof value[0] === "string") setStrings(gguf, key, value, value.length);
      else setArray(gguf, key, GGUF_TYPE_INT32, Int32Array.from(value as bigint[], Number), value.length);
    }
    for (const tensor of tensors) {
      const type = "type" in tensor ? tensor.type : FORMATS[tensor.format].ggmlType;
      const sizes = BigInt64Array.from(tensor.shape.toReversed(), BigInt);
      addTensor(gguf, setName(newTensor(arena, type, sizes.length, sizes), tensor.name));
    }
    const header = Buffer.alloc(Number(base.func("size_t gguf_get_meta_size(void*)")(gguf)));
    base.func("void gguf_get_meta_data(void*, void*)")(gguf, header);
    return header;
  } finally {
    free(gguf);
    base.func("void ggml_free(void*)")(arena);
  }
}
