import koffi, { type LibraryHandle } from "koffi";
import { type Device, listGpus } from "../native/device-list.js";
import type { LlamaLibraries, Pointer } from "../native/llama.js";
import { chooseBuilds, type Machine } from "./choose-builds.js";
import { type DeviceChoice, GPU_BUILDS, type GpuBuild, installedLibrary } from "./gpu-builds.js";

const FIXES = {
  cuda: "Check that nvidia-smi lists the GPU.",
  vulkan:
    "It needs the Vulkan loader and a driver: on Debian, libvulkan1 and mesa-vulkan-drivers or your card maker's.",
};

// koffi unloads a library that nothing refers to.
const loaded: LibraryHandle[] = [];

/** Loads the best installed build that finds a GPU. `problems` says why a present or requested GPU is unused. */
export function loadGpus(
  libraries: LlamaLibraries,
  machine: Machine,
  choice: DeviceChoice,
): { gpus: Device[]; problems: string[] } {
  // Metal is built in.
  const builtIn = listGpus(libraries);
  if (choice === "auto" && builtIn.length > 0) return { gpus: builtIn, problems: [] };
  const { builds, obstacles } = chooseBuilds(machine, choice);
  const problems = [...obstacles];
  for (const build of new Set<GpuBuild>(choice === "auto" ? [...builds, "vulkan"] : builds)) {
    const { title, backend } = GPU_BUILDS[build];
    const library = installedLibrary(build);
    const failure = library && plugIn(libraries, library);
    if (library && !failure) return { gpus: listGpus(libraries), problems: [] };
    if (!builds.includes(build)) continue;
    if (library) problems.push(`The ${title} build cannot be used (${failure}). ${FIXES[backend]}`);
    else problems.push(`The ${title} build is not installed. Run "faithsteer setup --backend ${backend}".`);
  }
  return { gpus: [], problems };
}

/** Gives the reason if the library brings no GPU. */
function plugIn(libraries: LlamaLibraries, path: string): string | undefined {
  const { ggml, takeErrors } = libraries;
  takeErrors();
  let backend: Pointer | null;
  try {
    // Not `ggml_backend_load`, which on Windows reads the path in the system's code page, and so fails on "C:\Users\José".
    const library = koffi.load(path);
    loaded.push(library);
    backend = library.func("void* ggml_backend_init()")();
  } catch (error) {
    return (error as Error).message.replace("Failed to load shared library: ", "");
  }
  if (backend) ggml.func("void ggml_backend_register(void*)")(backend);
  if (backend && listGpus(libraries).length > 0) return undefined;
  if (backend) ggml.func("void ggml_backend_unload(void*)")(backend);
  return takeErrors().replace(/\s+/g, " ") || "it finds no GPU";
}
