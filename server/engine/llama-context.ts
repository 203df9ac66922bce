import koffi from "koffi";
import type { LlamaLibraries, Pointer, Struct } from "../native/llama.js";
import { StartupError } from "../startup-error.js";
import { logitsOnDevice } from "./logits-on-device.js";
import type { CacheEdit, Run, StepLimits } from "./step.js";

interface ContextSettings {
  limits: Pick<StepLimits, "rows" | "sequences" | "cells">;
  threads: number;
  onNode: Pointer | null;
  isOnGpu: boolean;
}

/** A llama.cpp context and its one batch, with the C calls that a step needs. */
export class LlamaContext {
  private readonly native;
  private readonly context: Pointer;
  private readonly memory: Pointer;
  private readonly batch: Struct;
  private readonly rows;

  constructor(
    private readonly libraries: LlamaLibraries,
    model: Pointer,
    { limits, threads, onNode, isOnGpu }: ContextSettings,
  ) {
    const { llama } = libraries;
    this.native = {
      decode: llama.func("int llama_decode(void*, llama_batch)"),
      synchronize: llama.func("void llama_synchronize(void*)"),
      clear: llama.func("void llama_memory_clear(void*, bool)"),
      remove: llama.func("bool llama_memory_seq_rm(void*, int, int, int)"),
      copy: llama.func("void llama_memory_seq_cp(void*, int, int, int, int)"),
    };
    this.context = llama.func("void* llama_init_from_model(void*, llama_context_params)")(model, {
      ...llama.func("llama_context_params llama_context_default_params()")(),
      n_ctx: limits.cells,
      // Rows keep the batch's order only within one micro-batch, and with a unified cache.
      n_batch: limits.rows,
      n_ubatch: limits.rows,
      kv_unified: true,
      swa_full: true,
      n_seq_max: limits.sequences,
      n_outputs_max: limits.sequences,
      n_threads: threads,
      n_threads_batch: threads,
      cb_eval: onNode,
      // On a CPU, copying the logits is cheap, while the samplers' buffers would take much memory.
      ...(isOnGpu ? logitsOnDevice(libraries, limits.sequences) : {}),
    });
    if (!this.context) {
      throw new StartupError(
        `llama.cpp could not set up a cache of ${limits.cells} tokens. Try a smaller --context.\n${libraries.takeErrors()}`,
      );
    }
    this.memory = llama.func("void* llama_get_memory(void*)")(this.context);
    if (!this.memory) throw new StartupError("The model is not a decoder, so FaithSteer cannot steer it.");

    this.batch = llama.func("llama_batch llama_batch_init(int, int, int)")(limits.rows, 0, 1);
    const integers = (pointer: unknown, count: number): Int32Array => new Int32Array(koffi.view(pointer, 4 * count));
    integers(this.batch.n_seq_id, limits.rows).fill(1);
    this.rows = {
      token: integers(this.batch.token, limits.rows),
      position: integers(this.batch.pos, limits.rows),
      sequence: Array.from(koffi.decode(this.batch.seq_id, "void*", limits.rows), (row) => integers(row, 1)),
      isOutput: new Int8Array(koffi.view(this.batch.logits, limits.rows)),
    };
  }

  editCache(edit: CacheEdit): void {
    // Clearing wipes the data too, because in ggml's attention a NaN passes the mask even from a freed cell.
    if (edit.kind === "clear") this.native.clear(this.memory, true);
    else if (edit.kind === "remove") this.native.remove(this.memory, edit.sequence, -1, -1);
    else this.native.copy(this.memory, edit.from, edit.sequence, 0, edit.length);
  }

  /** The size of everything that the model's memory holds for a sequence. */
  bytesOf(sequence: number): number {
    return Number(this.libraries.llama.func("size_t llama_state_seq_get_size(void*, int)")(this.context, sequence));
  }

  free(): void {
    this.libraries.llama.func("void llama_batch_free(llama_batch)")(this.batch);
    this.libraries.llama.func("void llama_free(void*)")(this.context);
  }

  decode(runs: Run[], outputRows: number[]): void {
    let row = 0;
    for (const { tokens, start, sequence } of runs) {
      this.rows.token.set(tokens, row);
      for (let i = 0; i < tokens.length; i++, row++) {
        this.rows.position[row] = start + i;
        this.rows.sequence[row][0] = sequence;
      }
    }
    this.rows.isOutput.fill(0);
    for (const output of outputRows) this.rows.isOutput[output] = 1;
    const status: number = this.native.decode(this.context, { ...this.batch, n_tokens: row });
    if (status !== 0) throw new Error(`llama_decode returned ${status}: ${this.libraries.takeErrors()}`);
    this.native.synchronize(this.context);
  }
}
