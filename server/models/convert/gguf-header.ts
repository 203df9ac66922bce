import koffi from "koffi";
import { baseBuild } from "../../native/builds.js";
import { loadLibraries, type Pointer } from "../../native/llama.js";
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

const GGUF_TYPE_INT32 = 5;
const InitParams = koffi.struct({ mem_size: "size_t", mem_buffer: "void*", no_alloc: "bool" });

/** The bytes of a GGUF file that come before the tensors' data, from ggml's own writer. */
export function ggufHeader(metadata: Metadata, tensors: GgufTensor[]): Buffer {
  const { base } = loadLibraries(baseBuild());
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
    for (const [key, value] of Object.entries(metadata)) {
      if (typeof value === "string") setString(gguf, key, value);
      else if (Array.isArray(value)) setArray(gguf, key, GGUF_TYPE_INT32, Int32Array.from(value, Number), value.length);
      else (typeof value === "bigint" ? setInteger : setFloat)(gguf, key, Number(value));
    }
    for (const { name, shape, format } of tensors) {
      const sizes = BigInt64Array.from(shape.toReversed(), BigInt);
      addTensor(gguf, setName(newTensor(arena, FORMATS[format].ggmlType, shape.length, sizes), name));
    }
    const header = Buffer.alloc(Number(base.func("size_t gguf_get_meta_size(void*)")(gguf)));
    base.func("void gguf_get_meta_data(void*, void*)")(gguf, header);
    return header;
  } finally {
    base.func("void gguf_free(void*)")(gguf);
    base.func("void ggml_free(void*)")(arena);
  }
}
