import { hash } from "node:crypto";
import { statSync } from "node:fs";
import { PROTOCOL } from "../../proto/conventions.js";
import { EngineExitError } from "../engine/child.js";
import { defaultThreads } from "../engine/default-threads.js";
import { EngineProcess } from "../engine/engine-process.js";
import type { GpuSplit } from "../engine/load-model.js";
import { ropeWarnings } from "../engine/long-rope.js";
import type { Engine } from "../engine/step.js";
import { Supervisor } from "../engine/supervisor.js";
import type { DeviceChoice } from "../gpu/gpu-builds.js";
import { type ModelProgress, type Precision, prepareModel } from "../models/prepare-model.js";
import { limitsFor, type ServedModel } from "../rpc/served-model.js";
import { StartupError } from "../startup-error.js";
import { openTextService } from "../text/text-service.js";
import { tokenTexts } from "../text/token-text.js";
import { proveFullStep } from "./prove-full-step.js";
import { type Proof, proveTap } from "./prove-tap.js";

export interface ModelOptions extends GpuSplit {
  model: string;
  threads?: number;
  device?: DeviceChoice;
  precision?: Precision;
  context?: number;
  stepRows?: number;
  /** False runs every block for every row. */
  lateStart?: boolean;
  /** Plans a step while the last one runs. By default only on a GPU, since on a CPU planning is a tiny part of a step. */
  planAhead?: boolean;
  /** True for the server that a run starts for itself. It may then wait for that run's calls, to take them in order. */
  hasOneUser?: boolean;
  /** The most calls in progress. */
  queue?: number;
  /** How long the engine may be frozen before it is replaced. */
  stallSeconds?: number;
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
  const started: { stop(): Promise<void> }[] = [];
  try {
    const { device = "auto", threads = defaultThreads(), stepRows, splitMode, tensorSplit, mainGpu } = options;
    const { description, gpus, fastBf16, slowF16, kernel, warnings } = await first.call("open", device);
    const prepared = await prepareModel(options.model, { precision: options.precision, fastBf16, slowF16, onProgress });
    const { ggufPath } = prepared;
    const load = { ggufPath, threads, context: options.context, stepRows, splitMode, tensorSplit, mainGpu };
    const [loading, opening] = [first.call("load", load), openTextService(prepared, options.stallSeconds)];
    started.push({ stop: () => opening.then((text) => text.stop()).catch(() => {}) });
    const [{ facts, context, limits, singleLogits }, encoder] = await Promise.all([loading, opening]);
    const tokens = (await encoder.encode({ user: "Is this a test?", prefill: " (" }, [])).tokens.slice(0, PROOF_TOKENS);
    const prove = (child: EngineProcess): Promise<Proof> =>
      child.watchdog.learnFrom(async () => {
        const engine: Engine = { limits, run: (step) => child.step(step) };
        if (gpus > 0) await proveFullStep(engine, tokens[0]);
        return proveTap(engine, facts, tokens);
      }, gpus > 0);
    const proof = await prove(first);
    const usesOnlyKernels = await first.call("usesOnlyKernels", undefined);
    const repeatable = usesOnlyKernels && (await proof.proveSameBits());
    const { planAhead = gpus > 0 } = options;

    const { mtimeMs } = statSync(ggufPath);
    const start = (): EngineProcess => new EngineProcess(options.stallSeconds);
    const engine = new Supervisor(first, limits, start, async (fresh) => {
      // GetInfo must stay true, so a new engine may not have other weights or fall back to the CPU.
      if (statSync(ggufPath).mtimeMs !== mtimeMs) throw new StartupError(`${ggufPath} has changed.`);
      const found = await fresh.call("open", device);
      if (found.gpus !== gpus) throw new StartupError(`It had ${gpus} GPUs, and now finds ${found.gpus}.`);
      if (repeatable && found.kernel !== kernel) {
        throw new StartupError(`It had the ${kernel} kernels, and now finds the ${found.kernel} code.`);
      }
      await fresh.call("load", load);
      await prove(fresh);
    });
    started.push(engine);
    // This proof runs under the supervisor, so that the model is still served if a late step crashes the engine.
    const lateStart = options.lateStart !== false && (await proof.proveLateStart(engine, repeatable));
    await engine.ready;
    engine.limits = { ...limits, lateStart, planAhead, skipsOtherCells: usesOnlyKernels };
    // Stored scores that were made with the long factors have a fingerprint with no mark.
    const ropeMark = facts.longRope?.factors === "short" ? " short rope" : "";
    const model: ServedModel = {
      ...facts,
      model: prepared.name,
      revision: prepared.revision,
      fingerprint: hash("sha256", `${prepared.weightsDigest} ${encoder.digest}${ropeMark}`),
      device: gpus > 0 ? description : `${description}, ${threads} thread${threads === 1 ? "" : "s"}`,
      hasChatTemplate: encoder.hasChatTemplate,
      limits: limitsFor(context, options.queue),
      warnings: [...warnings, ...ropeWarnings(facts.longRope)],
      protocol: PROTOCOL,
      ...{ repeatable, kernel, ordersCalls: Boolean(options.hasOneUser) && !repeatable },
      ...{ bos: encoder.bos, specialTokens: encoder.specialTokens, chatTemplate: encoder.chatTemplate ?? "" },
      tokenText: tokenTexts(encoder.textOf, await encoder.tokenize("a")),
      ...{ encoder, singleLogits },
    };
    return { model, engine };
  } catch (error) {
    await Promise.all(started.map((one) => one.stop()));
    throw error instanceof EngineExitError ? new StartupError(`The model did not load. ${error.message}`) : error;
  }
}
