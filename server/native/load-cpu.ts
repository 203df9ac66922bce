import { dirname } from "node:path";
import koffi from "koffi";
import { baseBuild } from "./builds.js";
import { compiledLibrary, hasCompiledCpu } from "./compiled-cpu.js";
import { CPU_TYPE, listDevices } from "./device-list.js";
import type { LlamaLibraries } from "./llama.js";

/** What the code in `kernels/` says about itself. */
export interface Kernels {
  /** The instructions that they use, such as "avx2". */
  name: string;
  /** Whether they multiply bf16 with the processor's own instructions, which round the inputs to bf16. */
  hasBf16: boolean;
  /** Sets those instructions aside, or takes them up again. */
  setExact(isExact: boolean): void;
  /** Whether they have left a product or an attention to ggml, whose order of sums depends on the batch. */
  haveLeftSums(): boolean;
}

let loaded: { kernels?: Kernels } | undefined;

/** Loads the CPU code that `compile` made, and gives its kernels. Without such code, it loads the prebuilt code. */
export function loadCpu(libraries: LlamaLibraries): Kernels | undefined {
  loaded ??= { kernels: load(libraries) };
  return loaded.kernels;
}

function load(libraries: LlamaLibraries): Kernels | undefined {
  const loadBackends = libraries.ggml.func("void ggml_backend_load_all_from_path(const char*)");
  if (hasCompiledCpu()) loadBackends(dirname(compiledLibrary()));
  if (!listDevices(libraries).some(({ type }) => type === CPU_TYPE)) {
    loadBackends(baseBuild());
    return undefined;
  }
  const library = koffi.load(compiledLibrary());
  const name: string = library.func("const char* faithsteer_kernel()")();
  return {
    name,
    hasBf16: ["avx512-bf16", "amx"].includes(name),
    setExact: library.func("void faithsteer_set_exact(bool)"),
    haveLeftSums: library.func("bool faithsteer_has_left_sums()"),
  };
}
