import { existsSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import koffi from "koffi";
import { BUILD_VERSION, baseBuild, findBuild, PLATFORM } from "../native/builds.js";
import { type LlamaLibraries, loadLibraries, type Pointer } from "../native/llama.js";

export type DeviceChoice = "auto" | "cpu";

export interface Hardware {
  description: string;
  gpus: number;
  /** What does the matrix products. */
  products: "ggml" | "blas" | "gpu";
  /** Whether bf16 products are native, and so at least as fast as f16. */
  fastBf16: boolean;
  /** The largest model to run in f32, which BLAS takes as it is. It widens any other at every step. */
  fastF32Bytes: number;
  warnings: string[];
}

interface Device {
  handle: Pointer;
  type: number;
  name: string;
  description: string;
}

export const CPU_TYPE = 0;
const GPU_TYPES = [1, 2];

/** Loads the best installed build, and in it the best CPU variant and any GPU back end that works. */
export function openDevices(choice: DeviceChoice): { libraries: LlamaLibraries; hardware: Hardware } {
  const gpuBuild = choice === "auto" ? (findBuild("-cuda") ?? findBuild("-vulkan")) : undefined;
  const folder = gpuBuild ?? baseBuild();
  const libraries = loadLibraries(folder);
  const loadBackends = libraries.ggml.func("void ggml_backend_load_all_from_path(const char*)");
  const findGpus = (): Device[] =>
    choice === "auto" ? listDevices(libraries).filter(({ type }) => GPU_TYPES.includes(type)) : [];

  loadBackends(folder);
  const olderCuda = findBuild("-cuda-ext");
  if (gpuBuild && olderCuda && findGpus().length === 0) loadBackends(join(olderCuda, "fallback"));
  libraries.llama.func("void llama_backend_init()")();
  libraries.takeErrors();

  const gpus = findGpus();
  const used = gpus.length > 0 ? gpus : listDevices(libraries).filter(({ type }) => !GPU_TYPES.includes(type));
  const hasBlas = used.some(({ name }) => name === "BLAS");
  const hardware: Hardware = {
    description: used.map(({ name, description }) => `${name} (${description.trim()})`).join(", "),
    gpus: gpus.length,
    products: gpus.length > 0 ? "gpu" : hasBlas ? "blas" : "ggml",
    fastF32Bytes: hasBlas ? Math.min(totalmem(), process.constrainedMemory() || Infinity) / 2 : 0,
    fastBf16: used.every(({ name, handle }) => name.startsWith("CUDA") || hasFeature(libraries, handle, "AVX512_BF16")),
    warnings: choice === "auto" && gpus.length === 0 ? unusedGpuWarnings(gpuBuild !== undefined) : [],
  };
  return { libraries, hardware };
}

function listDevices({ base, ggml }: LlamaLibraries): Device[] {
  const count = Number(ggml.func("size_t ggml_backend_dev_count()")());
  return Array.from({ length: count }, (_, index) => {
    const handle: Pointer = ggml.func("void* ggml_backend_dev_get(size_t)")(index);
    return {
      handle,
      type: base.func("int ggml_backend_dev_type(void*)")(handle),
      name: base.func("const char* ggml_backend_dev_name(void*)")(handle),
      description: base.func("const char* ggml_backend_dev_description(void*)")(handle),
    };
  });
}

function registryOf({ base }: LlamaLibraries, device: Pointer): Pointer {
  return base.func("void* ggml_backend_dev_backend_reg(void*)")(device);
}

/** A function of the device's back end, or null if it has none of that name. */
export function procAddress(libraries: LlamaLibraries, device: Pointer, name: string): Pointer | null {
  const lookUp = libraries.base.func("void* ggml_backend_reg_get_proc_address(void*, const char*)");
  return lookUp(registryOf(libraries, device), name);
}

function hasFeature(libraries: LlamaLibraries, device: Pointer, wanted: string): boolean {
  const getFeatures = procAddress(libraries, device, "ggml_backend_get_features");
  if (!getFeatures) return false;
  // An array of {name, value} that ends with a null name.
  const features = koffi.call(getFeatures, koffi.proto("void*", ["void*"]), registryOf(libraries, device));
  for (let offset = 0; ; offset += 2 * koffi.sizeof("void*")) {
    const name: string | null = koffi.decode(features, offset, "const char*");
    if (name === null || name === wanted) return name === wanted;
  }
}

function unusedGpuWarnings(hasGpuBuild: boolean): string[] {
  const install = (...builds: string[]): string =>
    `npm install --no-save ${builds.map((build) => `@node-llama-cpp/${PLATFORM}-${build}@${BUILD_VERSION}`).join(" ")}`;
  const nvidia = ["/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so", "C:/Windows/System32/nvcuda.dll"].some(existsSync);
  if (nvidia) {
    const mend = hasGpuBuild
      ? "Its back end did not load: put libcudart and libcublas of CUDA 13 on the library path or, for CUDA 12, run"
      : "To use it, run this where FaithSteer is installed";
    return [`AN NVIDIA GPU IS PRESENT BUT UNUSED: the model runs on the CPU. ${mend}: ${install("cuda", "cuda-ext")}`];
  }
  if (!existsSync("/dev/kfd")) return [];
  return [
    `AN AMD GPU IS PRESENT BUT UNUSED: the model runs on the CPU. Install a Vulkan driver and run: ${install("vulkan")}`,
  ];
}
