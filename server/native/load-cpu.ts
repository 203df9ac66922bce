import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import koffi from "koffi";
import { baseBuild } from "./builds.js";
import { compiledCpuPaths, hasCompiledCpu, type ProductRates } from "./compiled-cpu.js";
import { CPU_TYPE, listDevices } from "./device-list.js";
import type { LlamaLibraries } from "./llama.js";
import type { WeightType } from "./trial-product.js";

/** Loads the CPU code that was fastest when `compile` measured it, or else the prebuilt code. */
export function loadCpu(libraries: LlamaLibraries): "compiled" | "prebuilt" | "damaged" {
  const loadBackends = libraries.ggml.func("void ggml_backend_load_all_from_path(const char*)");
  const rates = hasCompiledCpu() ? readRates() : undefined;
  const triesCompiled = rates && isWorthLoading(rates);
  if (triesCompiled) {
    const { library } = compiledCpuPaths();
    loadBackends(dirname(library));
    if (listDevices(libraries).some(({ type }) => type === CPU_TYPE)) {
      takeProducts(library, (type) => rates[type].tiled > rates[type].compiled);
      return "compiled";
    }
  }
  loadBackends(baseBuild());
  return triesCompiled || rates === null ? "damaged" : "prebuilt";
}

/** A model runs in the faster of the two precisions unless it is told otherwise, so that one decides. */
export function isWorthLoading({ f16, bf16 }: ProductRates): boolean {
  return Math.max(f16.compiled, f16.tiled, bf16.compiled, bf16.tiled) >= Math.max(f16.prebuilt, bf16.prebuilt);
}

export function takeProducts(library: string, isTaken: (type: WeightType) => boolean): void {
  koffi.load(library).func("void faithsteer_take_products(bool, bool)")(isTaken("f16"), isTaken("bf16"));
}

function readRates(): ProductRates | null {
  try {
    return JSON.parse(readFileSync(compiledCpuPaths().rates, "utf8"));
  } catch {
    return null;
  }
}
