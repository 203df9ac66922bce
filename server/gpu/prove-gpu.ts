import koffi from "koffi";
import type { Device } from "../native/device-list.js";
import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { StartupError } from "../startup-error.js";

const InitParameters = koffi.struct({ bytes: "size_t", memory: "void*", noAlloc: "bool" });
const [F32, F16] = [0, 1];
const SIZE = 128;
// On CUDA a real step goes to cuBLAS, which is another library to try, and up to 16 rows do not.
const CUBLAS_ROWS = 32;

/** Runs a matrix product of small whole numbers, which is exact in any format. No model is needed. */
export function proveGpu({ base }: LlamaLibraries, { handle, name }: Device): void {
  const count = name.startsWith("CUDA") ? CUBLAS_ROWS : 1;
  const backend: Pointer = base.func("void* ggml_backend_dev_init(void*, const char*)")(handle, null);
  const context = base.func("ggml_init", "void*", [InitParameters])({ bytes: 1 << 20, memory: null, noAlloc: true });
  const matrix = base.func("void* ggml_new_tensor_2d(void*, int, int64_t, int64_t)");
  const [weights, rows]: Pointer[] = [matrix(context, F16, SIZE, SIZE), matrix(context, F32, SIZE, count)];
  const product: Pointer = base.func("void* ggml_mul_mat(void*, void*, void*)")(context, weights, rows);
  // The product may be cuBLAS's, and only a kernel of ggml's own shows that the driver can load those.
  const doubled: Pointer = base.func("void* ggml_add(void*, void*, void*)")(context, product, product);
  const graph: Pointer = base.func("void* ggml_new_graph(void*)")(context);
  base.func("void ggml_build_forward_expand(void*, void*)")(graph, doubled);
  if (!backend || !base.func("void* ggml_backend_alloc_ctx_tensors(void*, void*)")(context, backend)) {
    throw new StartupError(`${name} gives no memory. Check that no other program fills it.`);
  }

  const [left, right] = [7, 5].map((period) => Float32Array.from({ length: SIZE ** 2 }, (_, i) => (i % period) - 2));
  const halves = new Uint16Array(left.length);
  base.func("void ggml_fp32_to_fp16_row(void*, void*, int64_t)")(left, halves, left.length);
  const set = base.func("void ggml_backend_tensor_set(void*, void*, size_t, size_t)");
  set(weights, halves, 0, halves.byteLength);
  set(rows, right, 0, 4 * SIZE * count);
  base.func("int ggml_backend_graph_compute(void*, void*)")(backend, graph);
  const got = new Float32Array(SIZE * count);
  base.func("void ggml_backend_tensor_get(void*, void*, size_t, size_t)")(doubled, got, 0, got.byteLength);

  const wanted = (index: number): number => {
    const [row, column] = [Math.floor(index / SIZE), index % SIZE];
    return left
      .subarray(column * SIZE, (column + 1) * SIZE)
      .reduce((sum, x, i) => sum + 2 * x * right[row * SIZE + i], 0);
  };
  if (got.some((value, index) => value !== wanted(index))) {
    throw new StartupError(`${name} computes a matrix product wrongly. Update its driver.`);
  }
}
