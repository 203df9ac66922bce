import type { Device } from "../native/device-list.js";
import type { LlamaLibraries } from "../native/llama.js";
import { trialProduct } from "../native/trial-product.js";
import { StartupError } from "../startup-error.js";

// On CUDA a real step goes to cuBLAS, which is another library to try, and up to 16 rows do not.
const CUBLAS_ROWS = 32;

/** Runs a matrix product. No model is needed. */
export function proveGpu(libraries: LlamaLibraries, device: Device): void {
  const count = device.name.startsWith("CUDA") ? CUBLAS_ROWS : 1;
  const product = trialProduct(libraries, device, { type: "f16", size: 128, count });
  product.run();
  if (!product.isRight())
    throw new StartupError(`${device.name} computes a matrix product wrongly. Update its driver.`);
}
