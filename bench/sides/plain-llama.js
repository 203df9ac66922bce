// llama.cpp with no tap, in this process. It shares only the bindings with the engine, whose changes must not move it.
import koffi from "koffi";
import { range } from "../../dist/client/base/numbers.js";
import { loadModel } from "../../dist/server/engine/load-model.js";
import { BenchError } from "../bench-error.js";

/** Calls `use` with the model's facts and `withContext`, and frees the model afterwards. */
export async function withPlainModel({ libraries, hardware, prepared, threads }, use) {
  const { llama } = libraries;
  const { model, facts } = loadModel(libraries, prepared.ggufPath, hardware, {});
  const withContext = ({ rows, cells, sequences }, work) => {
    const context = llama.func("void* llama_init_from_model(void*, llama_context_params)")(model, {
      ...llama.func("llama_context_params llama_context_default_params()")(),
      ...{ n_ctx: cells, n_batch: rows, n_ubatch: rows, n_seq_max: sequences, kv_unified: true },
      ...{ n_threads: threads, n_threads_batch: threads },
    });
    if (!context) throw new BenchError(`llama.cpp could not set up a context: ${libraries.takeErrors()}`);
    const batch = llama.func("llama_batch llama_batch_init(int, int, int)")(rows, 0, 1);
    try {
      return work(contextCalls(llama, context, batch, rows));
    } finally {
      llama.func("void llama_batch_free(llama_batch)")(batch);
      llama.func("void llama_free(void*)")(context);
    }
  };
  try {
    return await use({ facts, withContext });
  } finally {
    llama.func("void llama_model_free(void*)")(model);
  }
}

function contextCalls(llama, context, batch, rows) {
  const memory = llama.func("void* llama_get_memory(void*)")(context);
  const decode = llama.func("int llama_decode(void*, llama_batch)");
  const synchronize = llama.func("void llama_synchronize(void*)");
  const clear = llama.func("void llama_memory_clear(void*, bool)");
  const copy = llama.func("void llama_memory_seq_cp(void*, int, int, int, int)");
  const integers = (pointer, count = rows) => new Int32Array(koffi.view(pointer, 4 * count));
  const [tokens, positions] = [integers(batch.token), integers(batch.pos)];
  const sequences = Array.from(koffi.decode(batch.seq_id, "void*", rows), (row) => integers(row, 1));
  const outputs = new Int8Array(koffi.view(batch.logits, rows));
  integers(batch.n_seq_id).fill(1);
  return {
    /** `rowAt(index)` gives a row's `token`, `position`, `sequence` and `isOutput`. */
    decode(count, rowAt) {
      for (const index of range(count)) {
        const row = rowAt(index);
        tokens[index] = row.token;
        positions[index] = row.position;
        sequences[index][0] = row.sequence;
        outputs[index] = Number(row.isOutput);
      }
      const status = decode(context, { ...batch, n_tokens: count });
      if (status !== 0) throw new BenchError(`llama_decode returned ${status}`);
    },
    wait: () => synchronize(context),
    clear: () => clear(memory, false),
    fork: (from, to) => copy(memory, from, to, -1, -1),
  };
}
