import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import koffi from "koffi";
import { BUILD_VERSION, baseBuild, findBuild, findGpuBuild, PLATFORM } from "../native/builds.js";
import { compiledCpuPath, hasCompiledCpu } from "../native/compiled-cpu.js";
import { type LlamaLibraries, loadLibraries, type Pointer } from "../native/llama.js";

export type DeviceChoice = "auto" | "cpu";

export interface Hardware {
  description: string;
  gpus: number;
  /** Whether bf16 products are native, and so at least as fast as f16. */
  fastBf16: boolean;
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
const UNLOADABLE_WARNING =
  'The compiled CPU code does not load, so the slower prebuilt code runs. Run "faithsteer compile" again.';

/** Loads the best installed build, with the best CPU code and any GPU back end that works. */
export function openDevices(choice: DeviceChoice): { libraries: LlamaLibraries; hardware: Hardware } {
  const gpuBuild = choice === "auto" ? findGpuBuild() : undefined;
  const folder = gpuBuild ?? baseBuild();
  const libraries = loadLibraries(folder);
  const loadBackends = libraries.ggml.func("void ggml_backend_load_all_from_path(const char*)");
  const findGpus = (): Device[] =>
    choice === "auto" ? listDevices(libraries).filter(({ type }) => GPU_TYPES.includes(type)) : [];

  const triesCompiled = !gpuBuild && hasCompiledCpu();
  if (triesCompiled) loadBackends(dirname(compiledCpuPath()));
  const isCompiled = triesCompiled && listDevices(libraries).some(({ type }) => type === CPU_TYPE);
  if (!isCompiled) loadBackends(folder);
  const olderCuda = findBuild("-cuda-ext");
  if (gpuBuild && olderCuda && findGpus().length === 0) loadBackends(join(olderCuda, "fallback"));
  libraries.llama.func("void llama_backend_init()")();
  libraries.takeErrors();

  const gpus = findGpus();
  const used = gpus.length > 0 ? gpus : listDevices(libraries).filter(({ type }) => !GPU_TYPES.includes(type));
  const warnings = choice === "auto" && gpus.length === 0 ? unusedGpuWarnings(gpuBuild !== undefined) : [];
  if (triesCompiled && !isCompiled) warnings.push(UNLOADABLE_WARNING);
  const names = used.map(({ name, description }) => `${name} (${description.trim()})`);
  const hardware: Hardware = {
    description: [...names, ...(isCompiled ? ["compiled for it"] : [])].join(", "),
    gpus: gpus.length,
    fastBf16: used.every(({ name, handle }) => name.startsWith("CUDA") || hasFeature(libraries, handle, "AVX512_BF16")),
    warnings,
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
