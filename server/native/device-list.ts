import type { LlamaLibraries, Pointer } from "./llama.js";

export interface Device {
  handle: Pointer;
  type: number;
  name: string;
  description: string;
}

// Of ggml_backend_dev_type.
export const CPU_TYPE = 0;
const [DISCRETE_TYPE, INTEGRATED_TYPE] = [1, 2];

export function listDevices({ base, ggml }: LlamaLibraries): Device[] {
  const count = Number(ggml.func("size_t ggml_backend_dev_count()")());
  return Array.from({ length: count }, (_, index) => {
    const handle: Pointer = ggml.func("void* ggml_backend_dev_get(size_t)")(index);
    return {
      handle,
      type: base.func("int ggml_backend_dev_type(void*)")(handle),
      name: base.func("const char* ggml_backend_dev_name(void*)")(handle),
      description: base.func("const char* ggml_backend_dev_description(void*)")(handle).trim(),
    };
  });
}

export function listGpus(libraries: LlamaLibraries): Device[] {
  return gpusAmong(listDevices(libraries));
}

/** The discrete GPUs, or else the integrated ones. An integrated GPU would only slow a discrete one down. */
export function gpusAmong<One extends { type: number }>(devices: One[]): One[] {
  const discrete = devices.filter(({ type }) => type === DISCRETE_TYPE);
  return discrete.length > 0 ? discrete : devices.filter(({ type }) => type === INTEGRATED_TYPE);
}

export function freeBytes({ base }: LlamaLibraries, { handle }: Device): number {
  const sizes = new BigUint64Array(2);
  base.func("void ggml_backend_dev_memory(void*, void*, void*)")(handle, sizes, sizes.subarray(1));
  return Number(sizes[0]);
}

/** A function of the device's back end, or null if it has none of that name. */
export function procAddress(libraries: LlamaLibraries, device: Pointer, name: string): Pointer | null {
  const lookUp = libraries.base.func("void* ggml_backend_reg_get_proc_address(void*, const char*)");
  return lookUp(registryOf(libraries, device), name);
}

function registryOf({ base }: LlamaLibraries, device: Pointer): Pointer {
  return base.func("void* ggml_backend_dev_backend_reg(void*)")(device);
}
