import koffi from "koffi";
import type { LlamaLibraries, Pointer } from "../native/llama.js";

const InitParameters = koffi.struct({ bytes: "size_t", memory: "void*", noAlloc: "bool" });
const [CPU_DEVICE, F32] = [0, 0];

/** Returns a view that is valid until the next call. */
export type Softmax = (logits: Float32Array) => Float32Array;

/** ggml's softmax over `size` values, on one CPU thread. Its vector code is ten times as fast as `Math.exp`. */
export function createSoftmax({ base, ggml }: LlamaLibraries, size: number): Softmax {
  const backend: Pointer = ggml.func("void* ggml_backend_init_by_type(int, const char*)")(CPU_DEVICE, null);
  const device = base.func("void* ggml_backend_get_device(void*)")(backend);
  const registry = base.func("void* ggml_backend_dev_backend_reg(void*)")(device);
  const lookUp = base.func("void* ggml_backend_reg_get_proc_address(void*, const char*)");
  koffi.call(lookUp(registry, "ggml_backend_set_n_threads"), koffi.proto("void", ["void*", "int"]), backend, 1);

  const bytes = 4 * size + (1 << 16);
  const context = base.func("ggml_init", "void*", [InitParameters])({ bytes, memory: null, noAlloc: false });
  const tensor = base.func("void* ggml_new_tensor_1d(void*, int, int64_t)")(context, F32, size);
  const graph = base.func("void* ggml_new_graph_custom(void*, size_t, bool)")(context, 4, false);
  const result = base.func("void* ggml_soft_max_inplace(void*, void*)")(context, tensor);
  base.func("void ggml_build_forward_expand(void*, void*)")(graph, result);
  const values = new Float32Array(koffi.view(base.func("void* ggml_get_data(void*)")(tensor), 4 * size));
  const compute = base.func("int ggml_backend_graph_compute(void*, void*)");

  return (logits) => {
    values.set(logits);
    const status: number = compute(backend, graph);
    if (status !== 0) throw new Error(`ggml's softmax returned ${status}`);
    return values;
  };
}
