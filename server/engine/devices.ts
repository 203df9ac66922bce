import type { DeviceChoice } from "../gpu/gpu-builds.js";
import { loadGpus } from "../gpu/load-gpus.js";
import type { Card } from "../gpu/nvidia.js";
import { surveyMachine } from "../gpu/survey.js";
import type { Speeds } from "../models/convert/choose-precision.js";
import { baseBuild } from "../native/builds.js";
import { hasCompiledCpu } from "../native/compiled-cpu.js";
import { CPU_TYPE, type Device, listDevices } from "../native/device-list.js";
import { type LlamaLibraries, loadLibraries } from "../native/llama.js";
import { type Kernels, loadCpu } from "../native/load-cpu.js";
import { StartupError } from "../startup-error.js";

export interface Hardware extends Speeds {
  description: string;
  gpus: number;
  /** Whether the CPU code is the one that `compile` made. */
  isCompiled: boolean;
  /** What does the arithmetic: a GPU back end such as "cuda", our kernels such as "avx2", or "prebuilt". */
  kernel: string;
  /** Whether a product of f16 weights is also summed in f16, unless it says otherwise. */
  sumsInF16: boolean;
  warnings: string[];
}

export interface OpenDevices {
  libraries: LlamaLibraries;
  hardware: Hardware;
  /** The devices that run the model: the GPUs, or else the CPU. */
  used: Device[];
  /** Our CPU kernels, if they run the model. */
  kernels?: Kernels;
}

const [VOLTA, AMPERE] = [70, 80];
const UNLOADABLE_WARNING =
  'The compiled CPU code does not load, so the slower prebuilt code runs. Run "faithsteer compile" again.';

/** Loads llama.cpp with the best CPU code and the best GPU build that works. It fails if a requested GPU cannot be used. */
export function openDevices(choice: DeviceChoice): OpenDevices {
  const libraries = loadLibraries(baseBuild());
  const kernels = loadCpu(libraries);
  const isCompiled = Boolean(kernels);

  const machine = choice === "cpu" ? undefined : surveyMachine(false);
  const { gpus, problems } = machine ? loadGpus(libraries, machine, choice) : { gpus: [], problems: [] };
  if (problems.length > 0 && choice !== "auto") throw new StartupError(`--device ${choice}: ${problems.join(" ")}`);
  libraries.llama.func("void llama_backend_init()")();
  libraries.takeErrors();

  const used = gpus.length > 0 ? gpus : listDevices(libraries).filter(({ type }) => type === CPU_TYPE);
  const warnings =
    problems.length > 0 ? [`A GPU IS PRESENT BUT UNUSED: the model runs on the CPU. ${problems.join(" ")}`] : [];
  if (!isCompiled && hasCompiledCpu()) warnings.push(UNLOADABLE_WARNING);
  const cards = typeof machine?.nvidia === "object" && gpus[0]?.name.startsWith("CUDA") ? machine.nvidia.cards : [];
  const names = used.map(({ name, description }) => `${name} (${description})`);
  const hardware: Hardware = {
    description: [...names, ...(isCompiled && gpus.length === 0 ? ["compiled for it"] : [])].join(", "),
    gpus: gpus.length,
    isCompiled,
    kernel: gpus.length > 0 ? gpus[0].name.replace(/\d+$/, "").toLowerCase() : (kernels?.name ?? "prebuilt"),
    ...(gpus.length > 0
      ? arithmeticOf(cards)
      : // The prebuilt code has no exact product of bf16 for captures, so it gets f16.
        { fastBf16: Boolean(kernels?.hasBf16), sumsInF16: false }),
    warnings,
  };
  return { libraries, hardware, used, kernels: gpus.length > 0 ? undefined : kernels };
}

/** How these GPUs multiply. `cards` are CUDA's, and the list is empty for another back end. */
export function arithmeticOf(cards: Card[]): Pick<Hardware, keyof Speeds | "sumsInF16"> {
  const all = (holds: (capability: number) => boolean): boolean =>
    cards.length > 0 && cards.every(({ capability }) => holds(capability));
  const sumsInF16 = !all((capability) => capability === VOLTA);
  return { fastBf16: all((capability) => capability >= AMPERE), slowF16: sumsInF16 && cards.length > 0, sumsInF16 };
}
