import koffi from "koffi";
import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { NodeSwitch } from "./node-switch.js";
import type { Shift } from "./step.js";

/** A row's place among the step's rows, and among its outputs (or -1). */
export interface RowIndex {
  row: number;
  output: number;
}

/** What the tap does with one block's output. Loads apply first and captures last, so those include the shifts. */
export interface LayerWork {
  /** None, or one for each row, in place of what the block would give. */
  loads: Float32Array[];
  shifts: (RowIndex & { shift: Shift })[];
  captures: (RowIndex & { into: Float32Array })[];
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

const EvalCallback = koffi.proto("bool ggml_backend_sched_eval_callback(void*, bool, void*)");

/** Steers and reads the residual stream row by row, from llama.cpp's callback for each graph node. */
export class Tap {
  readonly callback: Pointer;
  private readonly native;
  private readonly scratch: Float32Array;
  private plan: TapPlan = { layers: new Map(), rows: 0, outputs: 0 };
  private wanted = new Map<string, number>();
  private fired: number[] = [];
  private failure: unknown;
  private readonly nodes: NodeSwitch;
  private skipping = false;
  private stopped = false;
  private ranPastStop = false;

  constructor(
    libraries: LlamaLibraries,
    private readonly width: number,
    private readonly layerCount: number,
    maxRows: number,
  ) {
    const { base } = libraries;
    this.nodes = new NodeSwitch(libraries);
    this.native = {
      name: base.func("const char* ggml_get_name(void*)"),
      bytes: base.func("size_t ggml_nbytes(void*)"),
      get: base.func("void ggml_backend_tensor_get(void*, void*, size_t, size_t)"),
      set: base.func("void ggml_backend_tensor_set(void*, void*, size_t, size_t)"),
    };
    this.scratch = new Float32Array(maxRows * width);
    const onNode = (tensor: Pointer, ask: boolean): boolean => (ask ? this.wants(tensor) : this.visit(tensor));
    this.callback = koffi.register(onNode, koffi.pointer(EvalCallback));
  }

  /**
   * Calls `decode` under the plan, and throws unless every layer was tapped exactly once. `ranPastStop`
   * means that another device's part of the graph went on after the stop, and wrote garbage to the cache.
   */
  during(plan: TapPlan, decode: () => void): { ranPastStop: boolean } {
    this.plan = plan;
    this.wanted = new Map([...plan.layers.keys()].map((layer) => [`l_out-${layer}`, layer]));
    this.fired = [];
    this.failure = undefined;
    this.stopped = this.ranPastStop = false;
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
    return { ranPastStop: this.ranPastStop };
  }

  private wants(tensor: Pointer): boolean {
    if (this.stopped) this.ranPastStop = true;
    if (this.skipping) this.nodes.off(tensor);
    return this.wanted.size > 0 && this.wanted.has(this.native.name(tensor));
  }

  // C would take an exception for "stop", so it is kept for `during` to throw.
  private visit(tensor: Pointer): boolean {
    try {
      const layer = this.wanted.get(this.native.name(tensor)) as number;
      this.fired.push(layer);
      if (layer === this.plan.startAfter) this.skipping = false;
      this.edit(tensor, layer, this.plan.layers.get(layer) as LayerWork);
      this.stopped = layer === this.plan.stopAfter;
    } catch (error) {
      this.failure = error;
    }
    return !this.stopped;
  }

  private edit(tensor: Pointer, layer: number, work: LayerWork): void {
    const { width, scratch } = this;
    const rowBytes = 4 * width;
    const rows = Number(this.native.bytes(tensor)) / rowBytes;
    // The last block keeps only the rows that asked for output.
    const index = layer === this.layerCount - 1 && rows === this.plan.outputs ? "output" : "row";
    if (index === "row" && rows !== this.plan.rows) {
      throw new Error(`the output of block ${layer} has ${rows} rows of width ${width}, not ${this.plan.rows}`);
    }
    const isLoaded = layer === this.plan.startAfter;
    if (isLoaded && work.loads.length !== rows) throw new Error(`a late step has ${work.loads.length} of ${rows} rows`);
    const touched = isLoaded ? [0, rows - 1] : [...work.shifts, ...work.captures].map((entry) => entry[index]);
    if (touched.length === 0) return;
    const first = touched.reduce((a, b) => Math.min(a, b));
    const bytes = (touched.reduce((a, b) => Math.max(a, b)) + 1 - first) * rowBytes;

    if (isLoaded) for (const [row, values] of work.loads.entries()) scratch.set(values, row * width);
    else this.native.get(tensor, scratch, first * rowBytes, bytes);
    for (const entry of work.shifts) {
      const { vector, alpha } = entry.shift;
      const offset = (entry[index] - first) * width;
      for (let i = 0; i < width; i++) scratch[offset + i] += alpha * vector[i];
    }
    for (const entry of work.captures) {
      const offset = (entry[index] - first) * width;
      entry.into.set(scratch.subarray(offset, offset + width));
    }
    if (isLoaded || work.shifts.length > 0) this.native.set(tensor, scratch, first * rowBytes, bytes);
  }
}
