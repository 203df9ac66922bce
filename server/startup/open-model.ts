import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { OLDEST_PROTOCOL, PROTOCOL } from "../../proto/conventions.js";
import { defaultThreads } from "../engine/default-threads.js";
import type { DeviceChoice } from "../engine/devices.js";
import { EngineExitError, type EngineProcess } from "../engine/engine-process.js";
import type { GpuSplit } from "../engine/load-model.js";
import { Supervisor } from "../engine/supervisor.js";
import { type ModelProgress, type Precision, prepareModel } from "../models/prepare-model.js";
import { limitsFor, type ServedModel } from "../rpc/served-model.js";
import { StartupError } from "../startup-error.js";
import { loadPromptEncoder } from "../text/prompt-encoder.js";
import { proveTap } from "./prove-tap.js";

export interface ModelOptions extends GpuSplit {
  model: string;
  threads?: number;
  device?: DeviceChoice;
  precision?: Precision;
  context?: number;
  stepRows?: number;
  /** False runs every block for every row, to compare with. */
  lateStart?: boolean;
  /** By default only on a GPU: on a CPU a step is so long that its planning does not count. */
  planAhead?: boolean;
  /** The most calls in progress. */
  queue?: number;
}

export interface OpenModel {
  model: ServedModel;
  engine: Supervisor;
}

const PROOF_TOKENS = 4;

/** Downloads, converts and loads the model, and proves that it can be steered. */
export async function openModel(
  first: EngineProcess,
  options: ModelOptions,
  onProgress?: (progress: ModelProgress) => void,
): Promise<OpenModel> {
  try {
    const { device = "auto", threads = defaultThreads(), stepRows, splitMode, tensorSplit, mainGpu } = options;
    const { description, gpus, fastBf16, warnings } = await first.call("open", device);
    const prepared = await prepareModel(options.model, { precision: options.precision, fastBf16, onProgress });
    const { ggufPath } = prepared;
    const load = { ggufPath, threads, context: options.context, stepRows, splitMode, tensorSplit, mainGpu };
    const [{ facts, context, limits }, encoder] = await Promise.all([
      first.call("load", load),
      loadPromptEncoder(prepared),
    ]);
    const { tokens } = encoder.encode({ user: "Is this a test?", prefill: " (" }, []);
    const prove = (engine: EngineProcess): ReturnType<typeof proveTap> =>
      proveTap({ limits, run: (step) => engine.step(step) }, facts, tokens.slice(0, PROOF_TOKENS));
    const lateStart = (await prove(first)).lateStart && options.lateStart !== false;
    const { planAhead = gpus > 0 } = options;

    const { mtimeMs } = statSync(ggufPath);
    const engine = new Supervisor(first, { ...limits, lateStart, planAhead }, async (fresh) => {
      // Other weights, or a silent fall back to the CPU, must not carry on under the same info.
      if (statSync(ggufPath).mtimeMs !== mtimeMs) throw new StartupError(`${ggufPath} has changed.`);
      const found = await fresh.call("open", device);
      if (found.gpus !== gpus) throw new StartupError(`It had ${gpus} GPUs, and now finds ${found.gpus}.`);
      await fresh.call("load", load);
      await prove(fresh);
    });
    const model: ServedModel = {
      ...facts,
      model: prepared.name,
      revision: prepared.revision,
      fingerprint: hash("sha256", `${prepared.weightsDigest} ${encoder.digest}`),
      device: gpus > 0 ? description : `${description}, ${threads} thread${threads === 1 ? "" : "s"}`,
      hasChatTemplate: encoder.hasChatTemplate,
      limits: limitsFor(context, options.queue),
      warnings,
      protocol: PROTOCOL,
      oldestProtocol: OLDEST_PROTOCOL,
      encoder,
    };
    return { model, engine };
  } catch (error) {
    throw error instanceof EngineExitError ? new StartupError(`The model did not load. ${error.message}`) : error;
  }
}
