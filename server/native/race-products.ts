import { StartupError } from "../startup-error.js";
import { baseBuild } from "./builds.js";
import type { ProductRates } from "./compiled-cpu.js";
import { CPU_TYPE, listDevices } from "./device-list.js";
import { loadLibraries } from "./llama.js";
import { takeProducts } from "./load-cpu.js";
import { trialProduct, type WeightType } from "./trial-product.js";

const SHAPE = { size: 1536, count: 192 };
const ROUNDS = 7;

/** Checks and times each matrix product that this CPU could use. The process must have loaded no back end yet. */
export function raceProducts(library: string): ProductRates {
  const libraries = loadLibraries(baseBuild());
  libraries.ggml.func("void ggml_backend_load_all_from_path(const char*)")(baseBuild());
  libraries.ggml.func("void* ggml_backend_load(const char*)")(library);
  const [prebuilt, compiled] = listDevices(libraries).filter(({ type }) => type === CPU_TYPE);
  if (!compiled) throw new StartupError(`The compiled code does not load. ${libraries.takeErrors()}`);

  const race = (type: WeightType): ProductRates[WeightType] => {
    const sides = (["prebuilt", "compiled", "tiled"] as const).map((name) => ({
      name,
      product: trialProduct(libraries, name === "prebuilt" ? prebuilt : compiled, { type, ...SHAPE }),
    }));
    const rates = { prebuilt: 0, compiled: 0, tiled: 0 };
    for (let round = 0; round < ROUNDS; round++) {
      for (const { name, product } of sides) {
        takeProducts(library, () => name === "tiled");
        const start = performance.now();
        product.run();
        const gigaflops = (2e-6 * SHAPE.size ** 2 * SHAPE.count) / (performance.now() - start);
        rates[name] = Math.max(rates[name], Math.round(gigaflops));
      }
    }
    const wrong = sides.find(({ product }) => !product.isRight());
    if (wrong) throw new StartupError(`The ${wrong.name} product of ${type} weights is wrong. Try another --compiler.`);
    return rates;
  };
  return { f16: race("f16"), bf16: race("bf16") };
}
