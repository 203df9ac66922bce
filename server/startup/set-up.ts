import { mkdir, rename, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { EngineExitError } from "../engine/child.js";
import type { Hardware } from "../engine/devices.js";
import { EngineProcess } from "../engine/engine-process.js";
import { chooseBuilds } from "../gpu/choose-builds.js";
import {
  cachedLibrary,
  type DeviceChoice,
  GPU_BUILDS,
  type GpuBuild,
  installedLibrary,
  packagedLibrary,
} from "../gpu/gpu-builds.js";
import { BUILD_VERSION, PLATFORM } from "../native/builds.js";
import type { ProductRates } from "../native/check-products.js";
import { compileCpu } from "../native/compile-cpu.js";
import { COMPILED_PLATFORM } from "../native/compiled-cpu.js";
import { inScratchFolder, unpackFrom } from "../native/programs.js";
import { StartupError } from "../startup-error.js";

export interface SetUp {
  /** What a server that starts now will run on. */
  device: string;
  /** Each thing that would make this machine faster, and why it could not be set up. */
  lacks: string[];
}

type Say = (activity: string) => void;

/** Installs and proves the best GPU build, or else compiles for the CPU. Only a back end that was asked for must work. */
export async function setUp(backend: DeviceChoice, compiler: string, say: Say): Promise<SetUp> {
  const lacks: string[] = [];
  const attempt = <T>(what: string, work: () => Promise<T>): Promise<T | undefined> =>
    work().catch(({ message }: Error) => void lacks.push(`${what}: ${message}`));

  if (backend !== "cpu") {
    const machine = await attempt("No GPU was found", () => inEngine((engine) => engine.call("survey", undefined)));
    const { builds = [], obstacles = [] } = machine ? chooseBuilds(machine, backend) : {};
    lacks.push(...obstacles);
    for (const build of builds) {
      const hardware = await attempt(`The ${GPU_BUILDS[build].title} build is not set up`, () => setUpGpu(build, say));
      if (hardware) return { device: hardware.description, lacks };
    }
    if (backend !== "auto") throw new StartupError(lacks.join("\n"));
    for (const { name } of machine?.vulkan.filter(({ isIntegrated }) => isIntegrated) ?? []) {
      if (!installedLibrary("vulkan")) say(`To try the integrated ${name}, run "faithsteer setup --backend vulkan".`);
    }
  }

  const open = (): Promise<Hardware> => inEngine((engine) => engine.call("open", backend));
  const before = await open();
  const isDone = before.gpus > 0 || PLATFORM !== COMPILED_PLATFORM || before.isCompiled;
  if (isDone) return { device: before.description, lacks };
  const compile = (): Promise<void> => setUpCpu(compiler, say);
  await (backend === "cpu" ? compile() : attempt("The CPU code is not compiled, so runs take longer", compile));
  return { device: (await open()).description, lacks };
}

export async function setUpCpu(compiler: string, say: Say): Promise<void> {
  const check = (library: string): Promise<ProductRates> => inEngine((engine) => engine.call("checkProducts", library));
  for (const [type, { prebuilt, compiled }] of Object.entries(await compileCpu(compiler, say, check))) {
    say(`In ${type}, one thread now multiplies at ${compiled} GFLOPS. The prebuilt code reached ${prebuilt}.`);
  }
}

async function setUpGpu(build: GpuBuild, say: Say): Promise<Hardware> {
  const { title, backend, megabytes } = GPU_BUILDS[build];
  const library = cachedLibrary(build);
  const isNew = !installedLibrary(build);
  if (isNew) {
    say(`Downloading the ${title} build, ${megabytes} MB`);
    await mkdir(dirname(library), { recursive: true });
    const name = `@node-llama-cpp/${PLATFORM}-${build}@${BUILD_VERSION}`;
    await inScratchFolder(dirname(library), async (folder) => {
      await rename(await unpackFrom(name, packagedLibrary(build), folder), library);
    });
  }
  say(`Trying the ${title} build. The first time, its driver may compile for some minutes.`);
  try {
    return await inEngine(async (engine) => {
      const hardware = await engine.call("open", backend);
      await engine.call("prove", undefined);
      return hardware;
    });
  } catch (error) {
    // The build is removed, so that no later server loads one that has never worked.
    if (isNew) await rm(library, { force: true });
    const { message } = error as Error;
    throw new StartupError(
      error instanceof EngineExitError ? `${message} Update the GPU's driver.` : message.replace(/^--device \w+: /, ""),
    );
  }
}

async function inEngine<T>(work: (engine: EngineProcess) => Promise<T>): Promise<T> {
  const engine = new EngineProcess();
  return work(engine).finally(() => engine.stop());
}
