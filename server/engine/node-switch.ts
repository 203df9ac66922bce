import koffi from "koffi";
import type { LlamaLibraries, Pointer } from "../native/llama.js";

// The start of ggml.h's ggml_tensor, in the version that llama.ts checks for.
const TensorHead = koffi.struct({
  type: "int",
  buffer: "void*",
  ne: koffi.array("int64_t", 4),
  nb: koffi.array("size_t", 4),
  op: "int",
  op_params: koffi.array("int32_t", 16),
  flags: "int32_t",
});
const [OP, FLAGS] = ["op", "flags"].map((field) => koffi.offsetof(TensorHead, field));
const FLAG_COMPUTE = 16;
const int32 = koffi.type("int32_t");

/** Switches graph nodes off for one step. Each of ggml's back ends passes over a node that lacks the compute flag. */
export class NodeSwitch {
  private readonly switchedOff: [node: Pointer, flags: number][] = [];
  private readonly copyOp: number;

  constructor({ base }: LlamaLibraries) {
    const opName = base.func("const char* ggml_op_name(int)");
    let op = 0;
    while (opName(op) !== "CPY") op++;
    this.copyOp = op;
  }

  /** A copy stays on: a cast of the attention mask is made where the first block needs it, and serves them all. */
  off(node: Pointer): void {
    if (koffi.decode(node, OP, int32) === this.copyOp) return;
    const flags: number = koffi.decode(node, FLAGS, int32);
    this.switchedOff.push([node, flags]);
    koffi.encode(node, FLAGS, int32, flags & ~FLAG_COMPUTE);
  }

  /** llama.cpp reuses a graph for the next batch of the same shape. */
  restore(): void {
    for (const [node, flags] of this.switchedOff.splice(0)) koffi.encode(node, FLAGS, int32, flags);
  }
}
