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
  return {
    name: library.func("const char* faithsteer_kernel()")(),
    haveLeftSums: library.func("bool faithsteer_has_left_sums()"),
  };
}
