import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { StartupError } from "../startup-error.js";

export interface ModelFacts {
  architecture: string;
  precision: string;
  layerCount: number;
  width: number;
  vocabularySize: number;
  trainedContext: number;
  window: number;
}

/** Their rows are split, reordered or read in both directions, so the tap cannot steer them one by one. */
const REFUSED_KINDS = {
  recurrent: "llama_model_is_recurrent",
  hybrid: "llama_model_is_hybrid",
  diffusion: "llama_model_is_diffusion",
  "encoder-decoder": "llama_model_has_encoder",
};

export function loadModel(
  { llama, takeErrors }: LlamaLibraries,
  path: string,
  gpu: boolean,
): { model: Pointer; facts: ModelFacts } {
  const defaults = llama.func("llama_model_params llama_model_default_params()")();
  const load = llama.func("void* llama_model_load_from_file(const char*, llama_model_params)");
  const model: Pointer | null = load(path, { ...defaults, n_gpu_layers: gpu ? -1 : 0 });
  if (!model) {
    const hint = gpu ? "\nIf the GPU's memory is too small, use --device cpu." : "";
    throw new StartupError(`llama.cpp could not load ${path}:\n${takeErrors()}${hint}`);
  }

  const name = Buffer.alloc(256);
  const readMetadata = llama.func("int llama_model_meta_val_str(void*, const char*, void*, size_t)");
  const architecture = name.toString("utf8", 0, readMetadata(model, "general.architecture", name, name.length));
  for (const [kind, test] of Object.entries(REFUSED_KINDS)) {
    if (llama.func(`bool ${test}(void*)`)(model)) {
      throw new StartupError(
        `The ${architecture} architecture is ${kind}, which FaithSteer cannot steer. Use a decoder-only transformer.`,
      );
    }
  }

  const integer = (getter: string): number => llama.func(`int llama_model_${getter}(void*)`)(model);
  const vocabulary = llama.func("void* llama_model_get_vocab(void*)")(model);
  const fileType: string = llama.func("const char* llama_ftype_name(int)")(integer("ftype"));
  const facts: ModelFacts = {
    architecture,
    precision: fileType
      .replace(/\(guessed\)|^all /g, "")
      .trim()
      .toLowerCase(),
    layerCount: integer("n_layer"),
    width: integer("n_embd"),
    vocabularySize: llama.func("int llama_vocab_n_tokens(void*)")(vocabulary),
    trainedContext: integer("n_ctx_train"),
    window: integer("n_swa"),
  };
  return { model, facts };
}
