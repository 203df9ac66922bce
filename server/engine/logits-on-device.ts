import koffi from "koffi";
import type { LlamaLibraries, Pointer, Struct } from "../native/llama.js";

// llama.h's llama_sampler_i is twelve functions, of which all but these may be null.
const SAMPLER = { functions: 12, name: 0, backendInit: 6, backendApply: 8 };
const SequenceSampler = koffi.struct({ sequence: "int", sampler: "void*" });

/**
 * Context parameters under which llama.cpp leaves the logits on the device, where it would copy every output's row to the
 * host: 131 MB a step on Llama 3. It does so if each sequence has a sampler on the device. Ours asks for nothing.
 */
export function logitsOnDevice({ llama }: LlamaLibraries, sequences: number): Struct {
  const functions = koffi.alloc("void*", SAMPLER.functions);
  const define = (index: number, result: string, arity: number, body: (...pointers: Pointer[]) => unknown): void => {
    const type = koffi.pointer(koffi.proto(result, Array(arity).fill("void*")));
    koffi.encode(functions, index * koffi.sizeof("void*"), "void*", koffi.register(body, type));
  };
  const name = koffi.alloc("char", 1);
  define(SAMPLER.name, "void*", 1, () => name);
  define(SAMPLER.backendInit, "bool", 1, () => true);
  // The first field of the sampler's data is the logits that it passes on. Setting it to null passes on none.
  define(SAMPLER.backendApply, "void", 4, (_sampler, _context, _graph, data) => koffi.encode(data, "void*", null));

  const newChain = llama.func("void* llama_sampler_chain_init(bool)");
  const add = llama.func("void llama_sampler_chain_add(void*, void*)");
  const newSampler = llama.func("void* llama_sampler_init(void*, void*)");
  const samplers = koffi.alloc(SequenceSampler, sequences);
  for (let sequence = 0; sequence < sequences; sequence++) {
    const sampler: Pointer = newChain(true);
    add(sampler, newSampler(functions, null));
    koffi.encode(samplers, sequence * koffi.sizeof(SequenceSampler), SequenceSampler, { sequence, sampler });
  }
  return { samplers, n_samplers: sequences, n_outputs_max_per_seq: sequences };
}
