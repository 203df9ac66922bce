// The engine's process. Decoding blocks and a native assertion is fatal, so neither may happen in the gRPC process.
import { explainMisfit } from "../gpu/explain-misfit.js";
import type { DeviceChoice } from "../gpu/gpu-builds.js";
import { proveGpu } from "../gpu/prove-gpu.js";
import { surveyMachine } from "../gpu/survey.js";
import { checkProducts } from "../native/check-products.js";
import { freeBytes } from "../native/device-list.js";
import { StartupError } from "../startup-error.js";
import { adoptHead } from "./adopt-head.js";
import { answerCalls, stepMethod } from "./answer-calls.js";
import { chooseArithmetic, roundsInputs } from "./arithmetic.js";
import { createCpuMath } from "./cpu-math.js";
import { type Hardware, type OpenDevices, openDevices } from "./devices.js";
import { LlamaContext } from "./llama-context.js";
import { type GpuSplit, loadModel, type ModelFacts } from "./load-model.js";
import { describeMemory } from "./model-memory.js";
import { traceOutputHead } from "./output-head.js";
import { Softmax } from "./softmax.js";
import type { StepLimits } from "./step.js";
import { StepRunner } from "./step-runner.js";
import { Tap } from "./tap.js";

export interface LoadOptions extends GpuSplit {
  ggufPath: string;
  threads: number;
  context?: number;
  stepRows?: number;
}

export interface LoadedModel {
  facts: ModelFacts;
  context: number;
  limits: StepLimits;
  /** Whether a score computes only its labels' logits. */
  singleLogits: boolean;
}

export type EngineMethods = typeof methods;

const DEFAULT_CONTEXT = 8192;
// Larger steps make the products faster, and attention slower.
const STEP_ROWS = { cpu: 256, gpu: 1024 };
// Mesa's software Vulkan driver computes any further rows of a step wrongly, and the proof at load would then fail.
const LLVMPIPE_ROWS = 64;

let devices: OpenDevices;
let runner: StepRunner;
let setExact: (isExact: boolean) => void;

const methods = {
  survey: () => surveyMachine(true),

  open(choice: DeviceChoice): Hardware {
    devices = openDevices(choice);
    return devices.hardware;
  },

  checkProducts,

  prove(): void {
    for (const device of devices.used) proveGpu(devices.libraries, device);
  },

  load(options: LoadOptions): LoadedModel {
    const { libraries, hardware } = devices;
    const { model, facts } = loadModel(libraries, options.ggufPath, hardware, options);
    const context = options.context ?? Math.min(DEFAULT_CONTEXT, facts.trainedContext);
    if (context > facts.trainedContext) {
      throw new StartupError(`--context must be at most ${facts.trainedContext} for this model, got ${context}.`);
    }
    const rows =
      options.stepRows ??
      (hardware.description.includes("llvmpipe") ? LLVMPIPE_ROWS : STEP_ROWS[hardware.gpus > 0 ? "gpu" : "cpu"]);
    const { threads } = options;
    const memory = describeMemory(libraries, model, threads);
    const limits: StepLimits = {
      ...memory,
      rows,
      sequences: Math.min(memory.sequences, rows),
      // Room for the longest prompt, and beside it for a step of its branches and a step of other work.
      cells: context + 2 * rows,
      layerCount: facts.layerCount,
      roundsInputs: roundsInputs(devices, facts.precision),
    };
    const math = createCpuMath(libraries, facts.width);
    const tap = new Tap(libraries, math, facts.width, facts.layerCount, rows, facts.architecture);
    const settings = { limits, threads, onNode: tap.callback, isOnGpu: hardware.gpus > 0 };
    const softmax = new Softmax(libraries, facts.vocabularySize, threads);
    setExact = chooseArithmetic(devices, facts.precision, tap);
    runner = new StepRunner(new LlamaContext(libraries, model, settings), tap, math, softmax, facts);
    adoptHead(runner, facts, () => traceOutputHead(libraries, tap.nodes, math, tap.lastNode));
    return { facts, context, limits, singleLogits: Boolean(runner.head) };
  },

  /** Whether our kernels have computed every product and attention of the steps so far. */
  usesOnlyKernels: (): boolean => devices.kernels?.haveLeftSums() === false,

  step: stepMethod((step) => {
    setExact(Boolean(step.runs[0].exact));
    return runner.run(step);
  }),
};

answerCalls({
  ...methods,
  load(options: LoadOptions): LoadedModel {
    const free = devices.used.map((device) => ({ name: device.name, bytes: freeBytes(devices.libraries, device) }));
    try {
      return methods.load(options);
    } catch (error) {
      throw explainMisfit(error, options.ggufPath, free);
    }
  },
});
