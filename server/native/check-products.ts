import { StartupError } from "../startup-error.js";
import { baseBuild } from "./builds.js";
import { CPU_TYPE, type Device, listDevices } from "./device-list.js";
import { loadLibraries } from "./llama.js";
import { type TrialProduct, trialProduct, type WeightType } from "./trial-product.js";

/** GFLOPS on one thread. They are only reported: no choice depends on a timing. */
export type ProductRates = Record<WeightType, { prebuilt: number; compiled: number }>;

const SIZE = 1536;
// One token takes the kernels' narrow path, and many take the tiles.
const [FEW_TOKENS, MANY_TOKENS] = [1, 192];
const ROUNDS = 5;

/** Checks a compiled library's matrix products, and times them. The process must have loaded no back end yet. */
export function checkProducts(library: string): ProductRates {
  const libraries = loadLibraries(baseBuild());
  libraries.ggml.func("void ggml_backend_load_all_from_path(const char*)")(baseBuild());
  libraries.ggml.func("void* ggml_backend_load(const char*)")(library);
  const [prebuilt, compiled] = listDevices(libraries).filter(({ type }) => type === CPU_TYPE);
  if (!compiled) throw new StartupError(`The compiled code does not load. ${libraries.takeErrors()}`);

  const check = (type: WeightType): ProductRates[WeightType] => {
    const productOn = (device: Device, count: number): TrialProduct =>
      trialProduct(libraries, device, { type, size: SIZE, count });
    const products = [FEW_TOKENS, MANY_TOKENS].map((count) => productOn(compiled, count));
    for (const product of products) product.run();
    if (!products.every((product) => product.isRight())) {
      throw new StartupError(`The compiled code multiplies ${type} weights wrongly. Try another --compiler.`);
    }
    return { prebuilt: gigaflops(productOn(prebuilt, MANY_TOKENS)), compiled: gigaflops(products[1]) };
  };
  return { f16: check("f16"), bf16: check("bf16") };
}

function gigaflops(product: TrialProduct): number {
  const milliseconds = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    product.run();
    return performance.now() - start;
  });
  return Math.round((2e-6 * SIZE ** 2 * MANY_TOKENS) / Math.min(...milliseconds));
}
