import { sumInF32OnCuda } from "../gpu/cuda-sums.js";
import { WEIGHT_TYPES } from "../native/trial-product.js";
import type { OpenDevices } from "./devices.js";
import type { Tap } from "./tap.js";

/** Whether the device rounds the inputs of its products to bf16, and can be told not to. */
export function roundsInputs({ hardware, kernels }: OpenDevices, precision: string): boolean {
  return precision === "bf16" && (hardware.gpus > 0 || Boolean(kernels?.hasBf16));
}

/** Sets how the device multiplies this model's weights. The result switches the rounding to bf16 off or on for a step. */
export function chooseArithmetic(devices: OpenDevices, precision: string, tap: Tap): (isExact: boolean) => void {
  // A GPU would sum a large batch of f16 products in f16, which rounds and can overflow.
  if (devices.hardware.sumsInF16 && precision === "f16") {
    tap.widenedType = WEIGHT_TYPES.f16.code;
    sumInF32OnCuda();
  }
  if (!roundsInputs(devices, precision)) return () => {};
  if (devices.kernels) return devices.kernels.setExact;
  return (isExact) => {
    tap.widenedType = isExact ? WEIGHT_TYPES.bf16.code : undefined;
  };
}
