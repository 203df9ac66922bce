import { existsSync } from "node:fs";
import koffi, { type LibraryHandle } from "koffi";
import { loadCudaRuntime } from "./cuda-runtime.js";

export interface Card {
  name: string;
  /** 86 for compute capability 8.6. */
  capability: number;
}

export interface Nvidia {
  /** The latest CUDA version that the driver supports, such as 12040 for 12.4. */
  driver: number;
  cards: Card[];
  /** By CUDA's major version: why its libraries do not load. */
  runtimeProblems: Record<number, string | undefined>;
}

// Of cuda.h's CUresult and CUdevice_attribute.
const [STUB_LIBRARY, NO_DEVICE] = [34, 100];
const [CAPABILITY_MAJOR, CAPABILITY_MINOR] = [75, 76];

/** Asks the driver for its cards. Gives a string if the driver fails, and undefined if there is no NVIDIA GPU to use. */
export function surveyNvidia(): Nvidia | string | undefined {
  const isExpected = existsSync("/dev/nvidiactl") && !["", "-1"].includes(process.env.CUDA_VISIBLE_DEVICES ?? "all");
  let driver: LibraryHandle;
  try {
    driver = koffi.load(process.platform === "win32" ? "nvcuda.dll" : "libcuda.so.1");
  } catch (error) {
    return isExpected ? (error as Error).message : undefined;
  }
  const status: number = driver.func("int cuInit(uint32_t)")(0);
  if (status !== 0) {
    if (!isExpected && [STUB_LIBRARY, NO_DEVICE].includes(status)) return undefined;
    const text: (string | null)[] = [null];
    driver.func("int cuGetErrorString(int, _Out_ const char**)")(status, text);
    return `cuInit: ${text[0] ?? `error ${status}`}`;
  }

  const integer = (name: string, ...given: number[]): number => {
    const result = new Int32Array(1);
    driver.func(name, "int", ["void*", ...given.map(() => "int")])(result, ...given);
    return result[0];
  };
  const cards = Array.from({ length: integer("cuDeviceGetCount") }, (_, index): Card => {
    const device = integer("cuDeviceGet", index);
    const name = Buffer.alloc(256);
    driver.func("int cuDeviceGetName(void*, int, int)")(name, name.length, device);
    const [major, minor] = [CAPABILITY_MAJOR, CAPABILITY_MINOR].map((attribute) =>
      integer("cuDeviceGetAttribute", attribute, device),
    );
    return { name: name.toString("utf8", 0, name.indexOf(0)), capability: 10 * major + minor };
  });
  const runtimeProblems = { 12: loadCudaRuntime(12), 13: loadCudaRuntime(13) };
  return { driver: integer("cuDriverGetVersion"), cards, runtimeProblems };
}
