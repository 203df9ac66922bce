// A GPU build is one library, ggml's back end for it, which plugs into the llama.cpp that every install has.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { cacheFolder } from "../cache-folder.js";
import { BUILD_VERSION, findPackage, PLATFORM } from "../native/builds.js";

export const DEVICE_CHOICES = ["auto", "cpu", "cuda", "vulkan"] as const;
export type DeviceChoice = (typeof DEVICE_CHOICES)[number];

export const GPU_PLATFORMS = ["linux-x64", "win-x64"];

/** Named as their packages are. */
export const GPU_BUILDS = {
  cuda: { title: "CUDA 13", backend: "cuda", folder: "cuda", megabytes: 143 },
  "cuda-ext": { title: "CUDA 12", backend: "cuda", folder: "cuda/fallback", megabytes: 177 },
  vulkan: { title: "Vulkan", backend: "vulkan", folder: "vulkan", megabytes: 27 },
} as const;
export type GpuBuild = keyof typeof GPU_BUILDS;

/** The library's path within its package. */
export function packagedLibrary(build: GpuBuild): string {
  const { backend, folder } = GPU_BUILDS[build];
  return `bins/${PLATFORM}-${folder}/${process.platform === "win32" ? `ggml-${backend}.dll` : `libggml-${backend}.so`}`;
}

/** Where `faithsteer setup` puts it: every install on this machine looks there, and npm never does. */
export function cachedLibrary(build: GpuBuild): string {
  return join(cacheFolder(), "gpu", `${PLATFORM}-${build}-${BUILD_VERSION}`, basename(packagedLibrary(build)));
}

/** The library that `setup` installed, or else that of an npm package, which is how the Docker images have it. */
export function installedLibrary(build: GpuBuild): string | undefined {
  const folder = findPackage(`-${build}`);
  return [cachedLibrary(build), ...(folder ? [join(folder, packagedLibrary(build))] : [])].find(existsSync);
}
