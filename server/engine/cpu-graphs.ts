import koffi from "koffi";
import { CPU_TYPE, procAddress } from "../native/device-list.js";
import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { Tensor } from "./graph-nodes.js";

const InitParameters = koffi.struct({ bytes: "size_t", memory: "void*", noAlloc: "bool" });
const F32 = 0;
const BOOKKEEPING_BYTES = 1 << 18;

export interface Operand {
  tensor: Pointer;
  values: Float32Array;
}

/** Small ggml graphs on the host. They use its vector instructions, and so are many times faster than JavaScript. */
export class CpuGraphs {
  private readonly backend: Pointer;
  private readonly context: Pointer;

  /** `floats` is the room for all operands and results. */
  constructor(
    private readonly libraries: LlamaLibraries,
    threads: number,
    floats: number,
  ) {
    const { base, ggml } = libraries;
    this.backend = ggml.func("void* ggml_backend_init_by_type(int, const char*)")(CPU_TYPE, null);
    const device = base.func("void* ggml_backend_get_device(void*)")(this.backend);
    const setThreads = procAddress(libraries, device, "ggml_backend_set_n_threads");
    koffi.call(setThreads, koffi.proto("void", ["void*", "int"]), this.backend, threads);
    const bytes = 4 * floats + BOOKKEEPING_BYTES;
    this.context = base.func("ggml_init", "void*", [InitParameters])({ bytes, memory: null, noAlloc: false });
  }

  /** Calls `ggml_NAME` in this context. `types` are those of the other parameters. */
  node(name: string, types: string, ...values: unknown[]): Pointer {
    return this.libraries.base.func(`void* ggml_${name}(void*, ${types})`)(this.context, ...values);
  }

  operand(size: number): Operand {
    const tensor = this.node("new_tensor_1d", "int, int64_t", F32, size);
    return { tensor, values: this.valuesOf(tensor, size) };
  }

  matrix(width: number, height: number): Pointer {
    return this.node("new_tensor_2d", "int, int64_t, int64_t", F32, width, height);
  }

  /** The result points the tensor at an array's own memory, which saves a copy. The array must outlive the next run. */
  borrower(tensor: Pointer): (values: Float32Array) => void {
    const data = new BigUint64Array(koffi.view(tensor + BigInt(koffi.offsetof(Tensor, "data")), 8));
    return (values) => {
      data[0] = koffi.address(values);
    };
  }

  valuesOf(tensor: Pointer, size: number): Float32Array {
    return new Float32Array(koffi.view(this.libraries.base.func("void* ggml_get_data(void*)")(tensor), 4 * size));
  }

  compile(result: Pointer): () => void {
    const { base } = this.libraries;
    const graph = this.node("new_graph_custom", "size_t, bool", 8, false);
    base.func("void ggml_build_forward_expand(void*, void*)")(graph, result);
    const compute = base.func("int ggml_backend_graph_compute(void*, void*)");
    return () => {
      const status: number = compute(this.backend, graph);
      if (status !== 0) throw new Error(`ggml_backend_graph_compute returned ${status}`);
    };
  }
}
