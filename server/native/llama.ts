import { readdirSync } from "node:fs";
import { join } from "node:path";
import koffi, { type LibraryHandle } from "koffi";
import { StartupError } from "../startup-error.js";
import { BUILD_VERSION } from "./builds.js";

export type Pointer = bigint;
export type Struct = Record<string, unknown>;

const LLAMA_VERSION = "0.4.0";
const LOG_LEVEL_ERROR = 4;
const SYSTEM_NEEDS: Record<string, string> = {
  linux: "glibc 2.34 and GCC 12's libstdc++, as in Ubuntu 22.04 or Debian 12",
  darwin: "macOS 14 or later",
  win32: "Microsoft's Visual C++ runtime (vc_redist)",
};

const fields = (type: string, names: string): Record<string, string> =>
  Object.fromEntries(names.split(" ").map((name) => [name, type]));

// These structs are passed by value, so they must match llama.h of LLAMA_VERSION field for field.
koffi.struct("llama_model_params", {
  ...fields("void*", "devices tensor_buft_overrides"),
  ...fields("int", "n_gpu_layers split_mode load_mode lazy_mode main_gpu"),
  ...fields("void*", "tensor_split progress_callback progress_callback_user_data kv_overrides"),
  ...fields("bool", "vocab_only check_tensors use_extra_bufts no_host no_alloc load_mtp"),
});
koffi.struct("llama_context_params", {
  ...fields("uint32", "n_ctx n_batch n_ubatch n_seq_max n_rs_seq n_outputs_max n_outputs_max_per_seq"),
  ...fields("int", "n_threads n_threads_batch ctx_type rope_scaling_type pooling_type attention_type flash_attn_type"),
  ...fields("float", "rope_freq_base rope_freq_scale yarn_ext_factor yarn_attn_factor yarn_beta_fast yarn_beta_slow"),
  yarn_orig_ctx: "uint32",
  defrag_thold: "float",
  ...fields("void*", "cb_eval cb_eval_user_data"),
  ...fields("int", "type_k type_v"),
  ...fields("void*", "abort_callback abort_callback_data"),
  ...fields("bool", "embeddings offload_kqv no_perf op_offload swa_full kv_unified"),
  samplers: "void*",
  n_samplers: "size_t",
  ctx_other: "void*",
});
koffi.struct("llama_batch", { n_tokens: "int", ...fields("void*", "token embd pos n_seq_id seq_id logits") });
const LogCallback = koffi.proto("void ggml_log_callback(int, const char*, void*)");

/** One prebuilt llama.cpp. Each user binds the few functions that it needs, with `library.func(signature)`. */
export interface LlamaLibraries {
  base: LibraryHandle;
  ggml: LibraryHandle;
  llama: LibraryHandle;
  /** The errors that llama.cpp logged since the last call: it reports causes in no other way. */
  takeErrors(): string;
}

let loaded: LlamaLibraries | undefined;

/** Loads the build in `folder`. A process holds one build, so later calls return the first. */
export function loadLibraries(folder: string): LlamaLibraries {
  loaded ??= load(folder);
  return loaded;
}

function load(folder: string): LlamaLibraries {
  const files = readdirSync(folder);
  const open = (name: string): LibraryHandle => {
    const file = files.find((candidate) => new RegExp(`^(lib)?${name}\\.(.*\\.)?(so|dylib|dll)$`).test(candidate));
    if (!file) throw new StartupError(`${folder} has no ${name} library. Install FaithSteer again.`);
    try {
      return koffi.load(join(folder, file));
    } catch (error) {
      const needs = SYSTEM_NEEDS[process.platform] ?? SYSTEM_NEEDS.linux;
      throw new StartupError(`llama.cpp does not load (${(error as Error).message}). It needs ${needs}.`);
    }
  };
  const [base, ggml, llama] = ["ggml-base", "ggml", "llama"].map(open);
  const version: string = llama.func("const char* llama_version()")();
  if (version.split("-")[0] !== LLAMA_VERSION) {
    throw new StartupError(
      `${folder} holds llama.cpp ${version}, but FaithSteer needs ${LLAMA_VERSION}. ` +
        `Install version ${BUILD_VERSION} of that @node-llama-cpp package.`,
    );
  }
  const errors: string[] = [];
  const log = (level: number, text: string): void => {
    if (level === LOG_LEVEL_ERROR) errors.push(text);
    if (process.env.FAITHSTEER_ENGINE_LOG) process.stderr.write(text);
  };
  llama.func("void llama_log_set(void*, void*)")(koffi.register(log, koffi.pointer(LogCallback)), null);
  return { base, ggml, llama, takeErrors: () => errors.splice(0).join("").trim() };
}
