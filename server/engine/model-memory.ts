import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { LlamaContext } from "./llama-context.js";
import type { MemoryRules } from "./step.js";

const MOST_SEQUENCES = 256;
// A recurrent state takes up to 150 MB, and llama.cpp sets one aside for each sequence that there may be.
const STATES = { shareOfWeights: 1 / 4, leastBytes: 2 ** 30, least: 8 };

/** What this model's memory allows, and how many sequences it should hold. */
export function describeMemory(
  libraries: LlamaLibraries,
  model: Pointer,
  threads: number,
): MemoryRules & { sequences: number } {
  const { llama } = libraries;
  const is = (kind: string): boolean => llama.func(`bool llama_model_is_${kind}(void*)`)(model);
  if (!is("hybrid") && !is("recurrent")) {
    return { window: llama.func("int llama_model_n_swa(void*)")(model), sequences: MOST_SEQUENCES };
  }
  const weightBytes = Number(llama.func("uint64_t llama_model_size(void*)")(model));
  const room = Math.max(STATES.leastBytes, STATES.shareOfWeights * weightBytes);
  const fitting = Math.floor(room / stateBytes(libraries, model, threads));
  return {
    window: 1,
    batches: is("hybrid") ? "equal runs" : "equal runs of neighbours",
    needsEveryBlock: true,
    sequences: Math.min(MOST_SEQUENCES, Math.max(STATES.least, fitting)),
  };
}

/** Decodes one token, because llama.cpp reports the size of a state only when it is in use. */
function stateBytes(libraries: LlamaLibraries, model: Pointer, threads: number): number {
  const limits = { rows: 32, sequences: 1, cells: 256 };
  const context = new LlamaContext(libraries, model, { limits, threads, onNode: null, isOnGpu: false });
  try {
    context.decode([{ sequence: 0, start: 0, tokens: [0], shifts: [] }], [0]);
    return context.bytesOf(0);
  } finally {
    context.free();
  }
}
