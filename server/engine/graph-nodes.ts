import koffi from "koffi";
import { INSIDE_NODES } from "../../proto/bakeable.js";
import type { LlamaLibraries, Pointer } from "../native/llama.js";

// ggml.h's ggml_tensor up to its name, in the version that llama.ts checks for.
export const Tensor = koffi.struct({
  type: "int",
  buffer: "void*",
  ne: koffi.array("int64_t", 4),
  nb: koffi.array("size_t", 4),
  op: "int",
  op_params: koffi.array("int32_t", 16),
  flags: "int32_t",
  src: koffi.array("void*", 10),
  view_src: "void*",
  view_offs: "size_t",
  data: "void*",
  name: koffi.array("char", 64),
});
const [TYPE, OP, PARAMETERS, FLAGS, SOURCES, NAME] = ["type", "op", "op_params", "flags", "src", "name"].map(
  (field) => koffi.offsetof(Tensor, field) / 4,
);
const FLAG_COMPUTE = 16;
const NORM_NAME_START = startOf("result_norm");
// Architectures whose blocks' outputs are not named `l_out`. Nemotron-H gives that name to what a block adds instead.
const OUTPUT_NAMES = new Map([
  ["nemotron_h", "nemotron_h_block_out"],
  ["nemotron_h_moe", "nemotron_h_block_out"],
  ["plamo2", "ffn_residual"],
]);
const [PRECISION_DEFAULT, PRECISION_F32] = [0, 10];

/** The block number under which the tap reads the output of the final norm. */
export const FINAL_NORM = Infinity;

export interface NodeFacts {
  op: string;
  sources: number[];
  parameters: Float32Array;
  buffer: Pointer;
  type: number;
  width: number;
  rowBytes: number;
}

/** Reads and edits graph nodes in their own memory. A step has a thousand, and a native call for each would slow a GPU. */
export class GraphNodes {
  // llama.cpp builds each graph in the same memory, so the addresses recur.
  private readonly views = new Map<number, Int32Array>();
  private readonly switchedOff: Int32Array[] = [];
  private readonly widened: Int32Array[] = [];
  /** The names of the residual's nodes by their first bytes, each with what to add to the block number that ends it. */
  private readonly residuals = new Map<number, { name: string; offset: number }>();
  private readonly copyOp: number;
  private readonly productOps: number[];
  private readonly nameOf;
  private readonly opOf;

  constructor({ base }: LlamaLibraries, architecture: string) {
    const { embedding, middle } = INSIDE_NODES.get(architecture) ?? {};
    const names = [OUTPUT_NAMES.get(architecture) ?? "l_out", middle, embedding];
    for (const [index, name] of names.entries())
      if (name) this.residuals.set(startOf(name), { name, offset: -index / 2 });
    const opName = base.func("const char* ggml_op_name(int)");
    const opCalled = (name: string): number => {
      let op = 0;
      while (opName(op) !== name) op++;
      return op;
    };
    this.copyOp = opCalled("CPY");
    this.productOps = ["MUL_MAT", "MUL_MAT_ID"].map(opCalled);
    this.nameOf = base.func("const char* ggml_get_name(uintptr_t)");
    this.opOf = base.func("const char* ggml_op_desc(uintptr_t)");
  }

  /** The block whose output this node is, numbered as a Shift's `layer` is. Looking `inside` blocks reads more names. */
  outputOf(node: number, inside: boolean = false): number | undefined {
    const start = this.fields(node)[NAME];
    if (start === NORM_NAME_START && this.nameOf(node) === "result_norm") return FINAL_NORM;
    const residual = this.residuals.get(start);
    if (!residual || (residual.offset < 0 && !inside)) return undefined;
    const name = this.nameOf(node);
    if (residual.offset === -1) return name === residual.name ? -1 : undefined;
    const [, stem, block] = /^(.*)-(\d+)$/.exec(name) ?? [];
    return stem === residual.name ? Number(block) + residual.offset : undefined;
  }

  describe(node: number): NodeFacts {
    const { type, buffer, ne, nb, src, op_params } = koffi.decode(BigInt(node), Tensor);
    const parameters = new Float32Array(Int32Array.from(op_params).buffer);
    const [width, rowBytes] = [ne[0], nb[1]].map(Number);
    return { op: this.opOf(node), sources: Array.from(src, Number), parameters, buffer, type, width, rowBytes };
  }

  /**
   * Each of ggml's back ends passes over a node that lacks the compute flag. A copy stays on: a cast of the attention
   * mask is made where the first block needs it, and serves them all.
   */
  switchOff(node: number): void {
    const fields = this.fields(node);
    if (fields[OP] === this.copyOp || !(fields[FLAGS] & FLAG_COMPUTE)) return;
    fields[FLAGS] &= ~FLAG_COMPUTE;
    this.switchedOff.push(fields);
  }

  /** Makes a GPU compute this node in f32, if it is a product of weights of that `ggml_type`. */
  widenProduct(node: number, type: number): void {
    const fields = this.fields(node);
    if (!this.productOps.includes(fields[OP])) return;
    const weights = (fields[SOURCES] >>> 0) + 2 ** 32 * fields[SOURCES + 1];
    if (this.fields(weights)[TYPE] !== type || fields[PARAMETERS] === PRECISION_F32) return;
    fields[PARAMETERS] = PRECISION_F32;
    this.widened.push(fields);
  }

  /** Undoes both changes, since llama.cpp reuses a graph for the next batch of the same shape. */
  restore(): void {
    for (const fields of this.switchedOff.splice(0)) fields[FLAGS] |= FLAG_COMPUTE;
    for (const fields of this.widened.splice(0)) fields[PARAMETERS] = PRECISION_DEFAULT;
  }

  private fields(node: number): Int32Array {
    let fields = this.views.get(node);
    if (!fields) {
      fields = new Int32Array(koffi.view(BigInt(node), koffi.sizeof(Tensor)));
      this.views.set(node, fields);
    }
    return fields;
  }
}

/** A name's first four bytes, as `fields` reads them. */
function startOf(name: string): number {
  return Buffer.from(name).readInt32LE();
}
