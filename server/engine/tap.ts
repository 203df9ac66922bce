import koffi from "koffi";
import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { applyShift } from "./apply-shift.js";
import type { CpuMath } from "./cpu-math.js";
import { FINAL_NORM, GraphNodes } from "./graph-nodes.js";
import type { Shift } from "./step.js";

/** A row's place among the step's rows, and among its outputs (or -1). */
export interface RowIndex {
  row: number;
  output: number;
}

/** What the tap does with one block's output. It loads, then shifts, and then reads. */
export interface LayerWork {
  /** None, or one for each row, in place of what the block would give. */
  loads: Float32Array[];
  shifts: (RowIndex & { shift: Shift })[];
  /** Each is given its row, which is valid only during the call. */
  reads: (RowIndex & { read(row: Float32Array): void })[];
}

export interface TapPlan {
  layers: Map<number, LayerWork>;
  rows: number;
  outputs: number;
  /** A key of `layers`, up to which the graph is skipped. */
  startAfter?: number;
  /** A key of `layers`, after which the rest of the graph is skipped. */
  stopAfter?: number;
}

const EvalCallback = koffi.proto("bool ggml_backend_sched_eval_callback(uintptr_t, bool, uintptr_t)");
// A transfer from a GPU takes as long to start as this many bytes take to move.
const BYTES_WORTH_SKIPPING = 1 << 16;

/** Steers and reads the residual stream row by row, from llama.cpp's callback for each graph node. */
export class Tap {
  readonly callback: Pointer;
  readonly nodes: GraphNodes;
  /** The last node of the graph. After a step that ran to the end, it holds the logits. */
  lastNode = 0;
  /** The `ggml_type` of the weights whose products a GPU must compute in f32. */
  widenedType?: number;
  private readonly native;
  private readonly scratch: Float32Array;
  private plan: TapPlan = { layers: new Map(), rows: 0, outputs: 0 };
  private fired: number[] = [];
  private failure: unknown;
  private skipping = false;
  private stopped = false;
  private looksInside = false;

  constructor(
    libraries: LlamaLibraries,
    private readonly math: CpuMath,
    private readonly width: number,
    private readonly layerCount: number,
    maxRows: number,
    architecture: string,
  ) {
    const { base } = libraries;
    this.nodes = new GraphNodes(libraries, architecture);
    this.native = {
      bytes: base.func("size_t ggml_nbytes(uintptr_t)"),
      get: base.func("void ggml_backend_tensor_get(uintptr_t, void*, size_t, size_t)"),
      set: base.func("void ggml_backend_tensor_set(uintptr_t, void*, size_t, size_t)"),
    };
    this.scratch = new Float32Array(maxRows * width);
    const onNode = (tensor: number, ask: boolean): boolean => (ask ? this.wants(tensor) : this.visit(tensor));
    this.callback = koffi.register(onNode, koffi.pointer(EvalCallback));
  }

  /** Calls `decode` under the plan, and throws unless every layer was tapped exactly once. */
  during(plan: TapPlan, decode: () => void): void {
    this.plan = plan;
    this.looksInside = [...plan.layers.keys()].some((layer) => layer < 0 || layer % 1 > 0);
    this.fired = [];
    this.failure = undefined;
    this.stopped = false;
    this.skipping = plan.startAfter !== undefined;
    try {
      decode();
    } finally {
      this.nodes.restore();
    }
    if (this.failure) throw this.failure;
    for (const layer of plan.layers.keys()) {
      const times = this.fired.filter((fired) => fired === layer).length;
      if (times !== 1) throw new Error(`the tap saw the output of block ${layer} ${times} times, not once`);
    }
  }

  /** Copies one output's logits, of a step with `outputs` of them that ran to the end. */
  fetchLogits(output: number, outputs: number, into: Float32Array): void {
    if (Number(this.native.bytes(this.lastNode)) !== outputs * into.byteLength) {
      throw new Error("the graph does not end with the logits");
    }
    this.native.get(this.lastNode, into, output * into.byteLength, into.byteLength);
  }

  private wants(tensor: number): boolean {
    this.lastNode = tensor;
    // A stop ends only one device's part of the graph. The other parts would write garbage to the cache.
    if (this.skipping || this.stopped) this.nodes.switchOff(tensor);
    else if (this.widenedType !== undefined) this.nodes.widenProduct(tensor, this.widenedType);
    return this.plan.layers.has(this.nodes.outputOf(tensor, this.looksInside) ?? Number.NaN);
  }

  // llama.cpp would read an exception as a request to stop, so it is kept for `during` to throw.
  private visit(tensor: number): boolean {
    try {
      const layer = this.nodes.outputOf(tensor, this.looksInside) as number;
      this.fired.push(layer);
      if (layer === this.plan.startAfter) this.skipping = false;
      this.edit(tensor, layer, this.plan.layers.get(layer) as LayerWork);
      this.stopped = layer === this.plan.stopAfter;
    } catch (error) {
      this.failure = error;
    }
    return !this.stopped;
  }

  private edit(tensor: number, layer: number, work: LayerWork): void {
    const { width, scratch } = this;
    const rowBytes = 4 * width;
    const rows = Number(this.native.bytes(tensor)) / rowBytes;
    // The last block keeps only the rows that asked for output.
    const index = Math.ceil(layer) >= this.layerCount - 1 && rows === this.plan.outputs ? "output" : "row";
    if (index === "row" && (rows !== this.plan.rows || layer === FINAL_NORM)) {
      throw new Error(`the output of block ${layer} has ${rows} rows of width ${width}, not ${this.plan.rows}`);
    }
    const isLoaded = layer === this.plan.startAfter;
    if (isLoaded && work.loads.length !== rows) throw new Error(`a late step has ${work.loads.length} of ${rows} rows`);
    const transfer = (direction: "get" | "set", entries: RowIndex[]): void => {
      const touched = entries.map((entry) => entry[index]);
      for (const [first, end] of isLoaded ? [[0, rows]] : spansOf(touched, BYTES_WORTH_SKIPPING / rowBytes)) {
        this.native[direction](tensor, scratch.subarray(first * width), first * rowBytes, (end - first) * rowBytes);
      }
    };
    const rowOf = (entry: RowIndex): Float32Array => scratch.subarray(entry[index] * width, (entry[index] + 1) * width);

    if (isLoaded) for (const [row, values] of work.loads.entries()) scratch.set(values, row * width);
    else transfer("get", [...work.shifts, ...work.reads]);
    for (const entry of work.shifts) applyShift(rowOf(entry), entry.shift, this.math);
    for (const entry of work.reads) entry.read(rowOf(entry));
    transfer("set", work.shifts);
  }
}

/** Ranges that cover the rows, with no more than `gap` other rows in a run. */
function spansOf(rows: number[], gap: number): [first: number, end: number][] {
  const spans: [number, number][] = [];
  for (const row of Int32Array.from(rows).sort()) {
    const last = spans.at(-1);
    if (last && row - last[1] <= gap) last[1] = row + 1;
    else spans.push([row, row + 1]);
  }
  return spans;
}
