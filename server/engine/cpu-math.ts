import koffi from "koffi";
import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { CPU_TYPE, procAddress } from "./devices.js";

const InitParameters = koffi.struct({ bytes: "size_t", memory: "void*", noAlloc: "bool" });
const F32 = 0;
const BOOKKEEPING_BYTES = 1 << 16;

/** The host's work on whole rows, in ggml's vector code on one CPU thread. JavaScript's loops would hold a GPU back. */
export interface CpuMath {
  /** Returns a view that is valid until the next call. */
  softmax(logits: Float32Array): Float32Array;
  /** `row += alpha * vector` */
  addScaled(row: Float32Array, alpha: number, vector: Float32Array): void;
  sum(row: Float32Array): number;
}

export function createCpuMath(
  libraries: LlamaLibraries,
  { width, vocabularySize }: { width: number; vocabularySize: number },
): CpuMath {
  const { base, ggml } = libraries;
  const backend: Pointer = ggml.func("void* ggml_backend_init_by_type(int, const char*)")(CPU_TYPE, null);
  const device = base.func("void* ggml_backend_get_device(void*)")(backend);
  const setThreads = procAddress(libraries, device, "ggml_backend_set_n_threads");
  koffi.call(setThreads, koffi.proto("void", ["void*", "int"]), backend, 1);

  const bytes = 4 * (vocabularySize + 3 * width) + BOOKKEEPING_BYTES;
  const context = base.func("ggml_init", "void*", [InitParameters])({ bytes, memory: null, noAlloc: false });
  const valuesOf = (tensor: Pointer, size: number): Float32Array =>
    new Float32Array(koffi.view(base.func("void* ggml_get_data(void*)")(tensor), 4 * size));
  const operand = (size: number): { tensor: Pointer; values: Float32Array } => {
    const tensor = base.func("void* ggml_new_tensor_1d(void*, int, int64_t)")(context, F32, size);
    return { tensor, values: valuesOf(tensor, size) };
  };
  const inPlace = (op: string, ...tensors: Pointer[]): Pointer =>
    base.func(`void* ggml_${op}_inplace(void*${", void*".repeat(tensors.length)})`)(context, ...tensors);
  const compute = base.func("int ggml_backend_graph_compute(void*, void*)");
  const compile = (result: Pointer): (() => void) => {
    const graph = base.func("void* ggml_new_graph_custom(void*, size_t, bool)")(context, 8, false);
    base.func("void ggml_build_forward_expand(void*, void*)")(graph, result);
    return () => {
      const status: number = compute(backend, graph);
      if (status !== 0) throw new Error(`ggml_backend_graph_compute returned ${status}`);
    };
  };

  const [scores, total, factors, shift] = [vocabularySize, width, width, width].map(operand);
  const softmax = compile(inPlace("soft_max", scores.tensor));
  const addScaled = compile(inPlace("add", total.tensor, inPlace("mul", shift.tensor, factors.tensor)));
  // As a product with ones, since ggml's own sum is not vector code.
  const product = base.func("void* ggml_mul_mat(void*, void*, void*)")(context, total.tensor, factors.tensor);
  const [sum, summed] = [compile(product), valuesOf(product, 1)];
  return {
    softmax(logits) {
      scores.values.set(logits);
      softmax();
      return scores.values;
    },
    addScaled(row, alpha, vector) {
      total.values.set(row);
      factors.values.fill(alpha);
      shift.values.set(vector);
      addScaled();
      row.set(total.values);
    },
    sum(row) {
      total.values.set(row);
      factors.values.fill(1);
      sum();
      return summed[0];
    },
  };
}
