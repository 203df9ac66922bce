import type { Device } from "../native/device-list.js";
import type { LlamaLibraries } from "../native/llama.js";
import { trialProduct } from "../native/trial-product.js";
import { StartupError } from "../startup-error.js";

// CUDA uses cuBLAS only above 16 rows. A real step needs that library, so the trial must be large enough to load it.
const CUBLAS_ROWS = 32;

/** Checks that the GPU computes a matrix product correctly. It needs no model. */
export function proveGpu(libraries: LlamaLibraries, device: Device): void {
  const count = device.name.startsWith("CUDA") ? CUBLAS_ROWS : 1;
  const product = trialProduct(libraries, device, { type: "f16", size: 128, count });
  product.run();
  if (!product.isRight())
    throw new StartupError(`${device.name} computes a matrix product wrongly. Update its driver.`);
}
