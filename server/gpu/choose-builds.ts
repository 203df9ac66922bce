import { type DeviceChoice, GPU_BUILDS, GPU_PLATFORMS, type GpuBuild } from "./gpu-builds.js";
import type { Card, Nvidia } from "./nvidia.js";
import type { VulkanGpu } from "./vulkan.js";

export interface Machine {
  platform: string;
  /** A string is the error that the driver gave. */
  nvidia?: Nvidia | string;
  hasAmd: boolean;
  vulkan: VulkanGpu[];
}

export interface BuildChoice {
  /** The best first. */
  builds: GpuBuild[];
  /** Why a GPU in this machine cannot use its best build, and how to fix that. */
  obstacles: string[];
}

// These were read from the libraries. For a card with no machine code, the driver must be able to compile the PTX.
const CUDA_BUILDS = [
  { build: "cuda", major: 13, machineCodeFor: [86, 89, 120, 121], oldestCard: 75, ptxDriver: 13_010 },
  { build: "cuda-ext", major: 12, machineCodeFor: [86, 89], oldestCard: 50, ptxDriver: 12_040 },
] as const;
type CudaBuild = (typeof CUDA_BUILDS)[number];

const CUDA_12_PACKAGES = "pip install nvidia-cuda-runtime-cu12 nvidia-cublas-cu12";

/** Decides before any kernel runs, since one that the driver cannot load ends the process. */
export function chooseBuilds({ platform, nvidia, hasAmd, vulkan }: Machine, choice: DeviceChoice): BuildChoice {
  const chosen: BuildChoice = { builds: [], obstacles: [] };
  if (choice === "cpu") return chosen;
  if (!GPU_PLATFORMS.includes(platform)) {
    const isWanted = choice !== "auto" || nvidia !== undefined;
    const obstacle = `GPU builds exist for ${GPU_PLATFORMS.join(" and ")}, and none for ${platform}. Serve the model from such a machine.`;
    return { builds: [], obstacles: isWanted ? [obstacle] : [] };
  }
  if (choice === "vulkan") return { builds: ["vulkan"], obstacles: [] };

  if (typeof nvidia === "object") {
    const driven = CUDA_BUILDS.filter((build) => nvidia.cards.every((card) => nvidia.driver >= driverFor(build, card)));
    chosen.builds = driven.filter(({ major }) => nvidia.runtimeProblems[major] === undefined).map(({ build }) => build);
    if (driven.length === 0) chosen.obstacles.push(driverObstacle(nvidia));
    else if (chosen.builds.length === 0) chosen.obstacles.push(runtimeObstacle(nvidia, driven));
  } else if (nvidia !== undefined || choice === "cuda") {
    chosen.obstacles.push(
      `NVIDIA's driver gives no GPU${nvidia ? ` (${nvidia})` : ""}. ` +
        "nvidia-smi must list one: install the driver or, in a container, start it with --gpus all.",
    );
  }
  if (choice === "cuda") return chosen;

  // An integrated GPU is often no faster than its CPU, so it is used only on request.
  if (vulkan.some(({ isIntegrated }) => !isIntegrated)) chosen.builds.push("vulkan");
  else if (hasAmd && vulkan.length === 0) {
    chosen.obstacles.push(
      'The AMD GPU has no Vulkan driver. Install one, such as mesa-vulkan-drivers, and run "faithsteer setup".',
    );
  }
  return chosen;
}

/** The oldest driver on which the build runs on this card, counted as cuDriverGetVersion does. */
function driverFor({ major, machineCodeFor, oldestCard, ptxDriver }: CudaBuild, { capability }: Card): number {
  if (capability < oldestCard) return Infinity;
  return machineCodeFor.some((one) => one === capability) ? 1000 * major : ptxDriver;
}

function driverObstacle({ cards, driver }: Nvidia): string {
  const oldest = CUDA_BUILDS[CUDA_BUILDS.length - 1];
  const [card] = cards.toSorted((a, b) => driverFor(oldest, b) - driverFor(oldest, a));
  const needed = driverFor(oldest, card);
  if (needed === Infinity) {
    return (
      `The ${card.name} has compute capability ${(card.capability / 10).toFixed(1)}, and CUDA needs ${oldest.oldestCard / 10}.0. ` +
      "Leave it out with CUDA_VISIBLE_DEVICES."
    );
  }
  const version = (number: number): string => `${Math.floor(number / 1000)}.${(number % 1000) / 10}`;
  return (
    `The ${card.name} needs a driver for CUDA ${version(needed)} or later, and this one is for ${version(driver)}. ` +
    "Update the driver, or rent a pod with a newer one."
  );
}

function runtimeObstacle({ runtimeProblems }: Nvidia, driven: CudaBuild[]): string {
  const titles = driven.map(({ build }) => GPU_BUILDS[build].title).join(" or ");
  const problems = driven.map(({ major }) => runtimeProblems[major]).join("; ");
  return (
    `This card and driver need the cudart and cublas libraries of ${titles} (${problems}). ` +
    `Set CUDA_HOME to such a toolkit, or run: ${CUDA_12_PACKAGES}`
  );
}
