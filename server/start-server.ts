import { hash } from "node:crypto";
import { isIPv6 } from "node:net";
import { createServer } from "nice-grpc";
import { SteeringServiceDefinition } from "../proto/generated/faithsteer/v1/faithsteer.js";
import { defaultThreads } from "./engine/default-threads.js";
import type { DeviceChoice } from "./engine/devices.js";
import { EngineExitError, EngineProcess } from "./engine/engine-process.js";
import type { Engine } from "./engine/step.js";
import { type ModelProgress, type Precision, prepareModel } from "./models/prepare-model.js";
import { proveTap } from "./prove-tap.js";
import { FIXED_LIMITS, type ServedModel } from "./rpc/served-model.js";
import { statusMiddleware } from "./rpc/status-middleware.js";
import { steeringService } from "./rpc/steering-service.js";
import { Scheduler } from "./scheduling/scheduler.js";
import { StartupError } from "./startup-error.js";
import { loadPromptEncoder } from "./text/prompt-encoder.js";

export interface ServerOptions {
  model: string;
  host: string;
  /** 0 takes any free port. */
  port: number;
  threads?: number;
  device?: DeviceChoice;
  precision?: Precision;
  context?: number;
  stepRows?: number;
}

export interface RunningServer {
  address: string;
  model: ServedModel;
  /** Settles when the engine has ended, after which no call can succeed. */
  engineExited: Promise<Error>;
  stop(): Promise<void>;
}

const PROOF_TOKENS = 4;

/** Loads and proves the model, and only then opens the port. */
export async function startServer(
  options: ServerOptions,
  onProgress?: (progress: ModelProgress) => void,
): Promise<RunningServer> {
  const engineProcess = new EngineProcess();
  try {
    const { model, engine } = await loadModel(engineProcess, options, onProgress);
    const server = createServer({
      "grpc.max_receive_message_length": model.limits.messageBytes,
    }).use(statusMiddleware);
    server.add(SteeringServiceDefinition, steeringService(model, new Scheduler(engine)));
    const host = isIPv6(options.host) ? `[${options.host}]` : options.host;
    const port = await server.listen(`${host}:${options.port}`).catch((error: Error) => {
      throw new StartupError(`Cannot listen on ${host}:${options.port}. Choose another --port. (${error.message})`);
    });
    const stop = async (): Promise<void> => {
      server.forceShutdown();
      await engineProcess.stop();
    };
    return { address: `${host}:${port}`, model, engineExited: engineProcess.exited, stop };
  } catch (error) {
    await engineProcess.stop();
    throw error instanceof EngineExitError ? new StartupError(`The model did not load. ${error.message}`) : error;
  }
}

async function loadModel(
  engineProcess: EngineProcess,
  options: ServerOptions,
  onProgress?: (progress: ModelProgress) => void,
): Promise<{ model: ServedModel; engine: Engine }> {
  const { description, gpu, fastBf16, warnings } = await engineProcess.call("open", options.device ?? "auto");
  const prepared = await prepareModel(options.model, { precision: options.precision, fastBf16, onProgress });
  const threads = options.threads ?? defaultThreads();
  const [{ facts, context, limits }, encoder] = await Promise.all([
    engineProcess.call("load", {
      ggufPath: prepared.ggufPath,
      threads,
      context: options.context,
      stepRows: options.stepRows,
    }),
    loadPromptEncoder(prepared),
  ]);
  const engine: Engine = { limits, run: (step) => engineProcess.call("step", step) };
  const { tokens } = encoder.encode({ user: "Is this a test?", prefill: " (" }, []);
  await proveTap(engine, facts, tokens.slice(0, Math.min(PROOF_TOKENS, context)));

  const model: ServedModel = {
    ...facts,
    model: prepared.name,
    revision: prepared.revision,
    fingerprint: hash("sha256", `${prepared.weightsDigest} ${encoder.digest}`),
    device: gpu ? description : `${description}, ${threads} thread${threads === 1 ? "" : "s"}`,
    hasChatTemplate: encoder.hasChatTemplate,
    limits: { ...FIXED_LIMITS, promptTokens: context },
    warnings,
    encoder,
  };
  return { model, engine };
}
