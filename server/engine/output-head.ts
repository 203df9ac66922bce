import koffi from "koffi";
import { CPU_TYPE } from "../native/device-list.js";
import type { LlamaLibraries, Pointer } from "../native/llama.js";
import type { CpuMath } from "./cpu-math.js";
import { FINAL_NORM, type GraphNodes } from "./graph-nodes.js";

/** A token's logit, from the output of the final norm. */
export type OutputHead = (normed: Float32Array, token: number) => number;

const TypeTraits = koffi.struct({
  name: "const char*",
  blockSize: "int64_t",
  interleave: "int64_t",
  typeSize: "size_t",
  isQuantized: "bool",
  toFloat: "void*",
});
const ToFloat = koffi.proto("void", ["void*", "void*", "int64_t"]);
const USAGE_WEIGHTS = 1;
const MOST_REMEMBERED_TOKENS = 1024;

/**
 * Reads how the graph that has just run made its logits, to make single ones the same way: a score needs a few rows of
 * the output matrix, and the whole product is up to a fifth of a step. Gives nothing if it meets a node that it does
 * not know, such as an adapter's.
 */
export function traceOutputHead(
  libraries: LlamaLibraries,
  nodes: GraphNodes,
  math: CpuMath,
  logitsNode: number,
): OutputHead | undefined {
  const trace = (node: number): OutputHead | undefined => {
    const { op, sources, parameters } = nodes.describe(node);
    if (op === "MUL_MAT") {
      const rowOf = nodes.outputOf(sources[1]) === FINAL_NORM && weightRows(libraries, nodes, sources[0]);
      return rowOf ? (normed, token) => math.dot(normed, rowOf(token)) : undefined;
    }
    const before = ["SCALE", "TANH", "ADD"].includes(op) && trace(sources[0]);
    if (!before) return undefined;
    if (op === "TANH") return (normed, token) => Math.tanh(before(normed, token));
    if (op === "SCALE") return (normed, token) => parameters[0] * before(normed, token) + parameters[1];
    const bias = weightRows(libraries, nodes, sources[1])?.(0);
    return bias && ((normed, token) => before(normed, token) + bias[token]);
  };
  return trace(logitsNode);
}

function weightRows(
  { base }: LlamaLibraries,
  nodes: GraphNodes,
  tensor: number,
): ((row: number) => Float32Array) | undefined {
  const { buffer, type, width, rowBytes } = nodes.describe(tensor);
  if (base.func("int ggml_backend_buffer_get_usage(void*)")(buffer) !== USAGE_WEIGHTS) return undefined;
  const bufferType: Pointer = base.func("void* ggml_backend_buffer_get_type(void*)")(buffer);
  const device: Pointer | null = base.func("void* ggml_backend_buft_get_device(void*)")(bufferType);
  const isOnGpu = device && base.func("int ggml_backend_dev_type(void*)")(device) !== CPU_TYPE;
  // The CPU's other buffers hold weights in an order of their own, and cannot be read back.
  if (!isOnGpu && !base.func("bool ggml_backend_buffer_is_host(void*)")(buffer)) return undefined;

  const { toFloat } = koffi.decode(base.func("void* ggml_get_type_traits(int)")(type), TypeTraits);
  const get = base.func("void ggml_backend_tensor_get(uintptr_t, void*, size_t, size_t)");
  const remembered = new Map<number, Float32Array>();
  return (row) => {
    let values = remembered.get(row);
    if (values) return values;
    values = new Float32Array(width);
    // Only float32 has no function to convert it, and it needs none.
    const stored = toFloat ? new Uint8Array(rowBytes) : values;
    get(tensor, stored, row * rowBytes, rowBytes);
    if (toFloat) koffi.call(toFloat, ToFloat, stored, values, width);
    if (remembered.size === MOST_REMEMBERED_TOKENS) remembered.clear();
    remembered.set(row, values);
    return values;
  };
}
