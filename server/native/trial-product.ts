import koffi from "koffi";
import { StartupError } from "../startup-error.js";
import { type Device, procAddress } from "./device-list.js";
import type { LlamaLibraries, Pointer } from "./llama.js";

export const WEIGHT_TYPES = { f16: { code: 1, narrow: "fp16" }, bf16: { code: 30, narrow: "bf16" } };
export type WeightType = keyof typeof WEIGHT_TYPES;

export interface TrialProduct {
  run(): void;
  /** Whether the last run agrees with a plain sum. */
  isRight(): boolean;
}

const InitParameters = koffi.struct({ bytes: "size_t", memory: "void*", noAlloc: "bool" });
const F32 = 0;
const MOST_CHECKED = 4096;

/** A square matrix times `count` rows, of small whole numbers that are exact in any format. A CPU uses one thread. */
export function trialProduct(
  libraries: LlamaLibraries,
  { handle, name }: Device,
  { type, size, count }: { type: WeightType; size: number; count: number },
): TrialProduct {
  const { base } = libraries;
  const { code, narrow } = WEIGHT_TYPES[type];
  const backend: Pointer = base.func("void* ggml_backend_dev_init(void*, const char*)")(handle, null);
  const context = base.func("ggml_init", "void*", [InitParameters])({ bytes: 1 << 20, memory: null, noAlloc: true });
  const matrix = base.func("void* ggml_new_tensor_2d(void*, int, int64_t, int64_t)");
  const [weights, rows]: Pointer[] = [matrix(context, code, size, size), matrix(context, F32, size, count)];
  const product: Pointer = base.func("void* ggml_mul_mat(void*, void*, void*)")(context, weights, rows);
  // The product may be cuBLAS's, and only a kernel of ggml's own shows that the driver can load those.
  const doubled: Pointer = base.func("void* ggml_add(void*, void*, void*)")(context, product, product);
  const graph: Pointer = base.func("void* ggml_new_graph(void*)")(context);
  base.func("void ggml_build_forward_expand(void*, void*)")(graph, doubled);
  if (!backend || !base.func("void* ggml_backend_alloc_ctx_tensors(void*, void*)")(context, backend)) {
    throw new StartupError(`${name} gives no memory. Check that no other program fills it.`);
  }
  const setThreads = procAddress(libraries, handle, "ggml_backend_set_n_threads");
  if (setThreads) koffi.call(setThreads, koffi.proto("void", ["void*", "int"]), backend, 1);

  const [left, right] = [7, 5].map((period) => new Float32Array(size ** 2).map((_, i) => (i % period) - 2));
  const halves = new Uint16Array(left.length);
  base.func(`void ggml_fp32_to_${narrow}_row(void*, void*, int64_t)`)(left, halves, left.length);
  const set = base.func("void ggml_backend_tensor_set(void*, void*, size_t, size_t)");
  set(weights, halves, 0, halves.byteLength);
  set(rows, right, 0, 4 * size * count);
  const compute = base.func("int ggml_backend_graph_compute(void*, void*)");

  const wanted = (index: number): number => {
    const [row, column] = [Math.floor(index / size), index % size];
    return left
      .subarray(column * size, (column + 1) * size)
      .reduce((sum, x, i) => sum + 2 * x * right[row * size + i], 0);
  };
  return {
    run: () => compute(backend, graph),
    isRight() {
      const got = new Float32Array(size * count);
      base.func("void ggml_backend_tensor_get(void*, void*, size_t, size_t)")(doubled, got, 0, got.byteLength);
      // Odd, so that it meets every place in a tile.
      const stride = Math.ceil(got.length / MOST_CHECKED) | 1;
      return got.every((value, index) => index % stride !== 0 || value === wanted(index));
    },
  };
}
