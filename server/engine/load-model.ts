import koffi from "koffi";
import { listGpus } from "../native/device-list.js";
import type { LlamaLibraries, Pointer, Struct } from "../native/llama.js";
import { StartupError } from "../startup-error.js";
import { chooseRopeFactors, type LongRope } from "./long-rope.js";

export interface ModelFacts {
  architecture: string;
  precision: string;
  layerCount: number;
  width: number;
  vocabularySize: number;
  trainedContext: number;
  longRope?: LongRope;
}

/** In the order of llama.cpp's `llama_split_mode`. No back end of this build has its "row". */
export const SPLIT_MODES = ["none", "layer"] as const;

/** llama.cpp's options of the same names. */
export interface GpuSplit {
  splitMode?: (typeof SPLIT_MODES)[number];
  tensorSplit?: number[];
  mainGpu?: number;
}

/** In these models a token also attends to later ones, so the tap cannot steer from one position on. */
const REFUSED_KINDS = {
  diffusion: "llama_model_is_diffusion",
  "encoder-decoder": "llama_model_has_encoder",
};

export function loadModel(
  libraries: LlamaLibraries,
  path: string,
  { gpus }: { gpus: number },
  options: GpuSplit & { context?: number },
): { model: Pointer; facts: ModelFacts } {
  const { llama, takeErrors } = libraries;
  const { longRope, kv_overrides } = chooseRopeFactors(libraries, path, options.context);
  const defaults = llama.func("llama_model_params llama_model_default_params()")();
  const load = llama.func("void* llama_model_load_from_file(const char*, llama_model_params)");
  const model: Pointer | null = load(path, {
    ...defaults,
    // Even with no layers on a GPU, llama.cpp would hand large products to any that it finds, such as Metal's.
    devices: BigUint64Array.of(...(gpus > 0 ? listGpus(libraries) : []).map(({ handle }) => handle), 0n),
    n_gpu_layers: gpus > 0 ? -1 : 0,
    kv_overrides,
    ...splitParameters(llama, gpus, options),
  });
  if (!model) throw new StartupError(`llama.cpp could not load ${path}:\n${takeErrors()}`);

  const readMetadata = llama.func("int llama_model_meta_val_str(void*, const char*, void*, size_t)");
  const metadata = (key: string): string => {
    const value = Buffer.alloc(256);
    return value.toString("utf8", 0, Math.max(0, readMetadata(model, key, value, value.length)));
  };
  const architecture = metadata("general.architecture");
  for (const [kind, test] of Object.entries(REFUSED_KINDS)) {
    if (llama.func(`bool ${test}(void*)`)(model)) {
      throw new StartupError(
        `The ${architecture} architecture is ${kind}, which FaithSteer cannot steer. Use a decoder-only model.`,
      );
    }
  }

  const integer = (getter: string): number => llama.func(`int llama_model_${getter}(void*)`)(model);
  const vocabulary = llama.func("void* llama_model_get_vocab(void*)")(model);
  const fileType: string = llama.func("const char* llama_ftype_name(int)")(integer("ftype"));
  // In some families, such as Phi-3, llama.cpp ignores the sliding window. It is right only within that window.
  const ignoredWindow = integer("n_swa") === 0 && Number(metadata(`${architecture}.attention.sliding_window`));
  const shortContext = longRope?.factors === "short" ? longRope.shortContext : Infinity;
  const facts: ModelFacts = {
    architecture,
    precision: fileType
      .replace(/\(guessed\)|^all /g, "")
      .trim()
      .toLowerCase(),
    layerCount: integer("n_layer"),
    width: integer("n_embd"),
    vocabularySize: llama.func("int llama_vocab_n_tokens(void*)")(vocabulary),
    trainedContext: Math.min(integer("n_ctx_train"), shortContext, ignoredWindow || Infinity),
    longRope,
  };
  return { model, facts };
}

function splitParameters(llama: LlamaLibraries["llama"], gpus: number, split: GpuSplit): Struct {
  const { splitMode, tensorSplit, mainGpu } = split;
  if (splitMode === undefined && tensorSplit === undefined && mainGpu === undefined) return {};
  if (gpus === 0) throw new StartupError("--split-mode, --tensor-split and --main-gpu need 1 or more GPUs, got 0.");
  if (mainGpu !== undefined && mainGpu >= gpus) {
    throw new StartupError(`--main-gpu: must be from 0 to ${gpus - 1}, got ${mainGpu}`);
  }
  const parameters: Struct = { split_mode: SPLIT_MODES.indexOf(splitMode ?? "layer"), main_gpu: mainGpu ?? 0 };
  if (!tensorSplit) return parameters;
  if (tensorSplit.length !== gpus || !tensorSplit.every((share) => share >= 0) || !tensorSplit.some(Boolean)) {
    throw new StartupError(
      `--tensor-split: must be ${gpus} shares, one for each GPU, none below 0 and not all 0, got ${tensorSplit}`,
    );
  }
  // The model keeps this pointer, and reads a share for every device that there could be.
  const size = Number(llama.func("size_t llama_max_devices()")());
  const shares = koffi.alloc("float", size);
  new Float32Array(koffi.view(shares, 4 * size)).fill(0).set(tensorSplit);
  return { ...parameters, tensor_split: shares };
}
