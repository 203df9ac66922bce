import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { isIPv6 } from "node:net";
import { setTimeout } from "node:timers/promises";
import type { ServerCredentials } from "@grpc/grpc-js";
import type { Server } from "nice-grpc";
import { HealthState } from "nice-grpc-server-health";
import { type Logger, pino } from "pino";
import type { Registry } from "prom-client";
import { SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { AccessOptions } from "../access/credentials.js";
import { gatekeeper } from "../access/gatekeeper.js";
import { Permits } from "../access/permits.js";
import type { Tokens } from "../access/tokens.js";
import { Metrics } from "../observe/metrics.js";
import { startStatusServer } from "../observe/status-server.js";
import { createGrpcServer } from "../rpc/grpc-server.js";
import type { ServedModel } from "../rpc/served-model.js";
import { Scheduler } from "../scheduling/scheduler.js";
import { StartupError } from "../startup-error.js";
import type { OpenModel } from "./open-model.js";

export interface ListenOptions extends AccessOptions {
  /** 0 takes any free port. */
  port: number;
  metricsPort?: number;
  log?: Logger;
  /** Starts a client in this process before the port opens. It has a way in of its own, and is drained with the server. */
  front?(connect: { servers: string[]; token: string }, registry: Registry): Promise<Pick<RunningServer, "stop">>;
}

export interface RunningServer {
  address: string;
  metricsPort?: number;
  model: ServedModel;
  /** Settles if a dead engine cannot be started again, after which no call can succeed. */
  failed: Promise<Error>;
  /** Takes no more calls, and gives those in progress up to `drainSeconds` to end. */
  stop(drainSeconds?: number): Promise<void>;
}

const SHORTEST_RETRY_MS = 100;
const FLUSH_MS = 3000;

/** Opens the port in front of a model that is ready. */
export async function listen(
  { model, engine }: OpenModel,
  options: ListenOptions,
  credentials: ServerCredentials,
): Promise<RunningServer> {
  const { log = pino({ enabled: false }) } = options;
  const metrics = new Metrics(engine.limits.rows);
  const permits = new Permits(model.limits);
  let lastStepMs = 0;
  const scheduler = new Scheduler(engine, (report) => {
    lastStepMs = 1000 * report.seconds;
    metrics.countStep(report);
  });
  metrics.gauge("calls_in_progress", "Calls that hold a place in the queue.", () => permits.taken);
  metrics.gauge("queued_prompts", "Prompts that wait or run.", () => scheduler.usage.jobs);
  metrics.gauge("running_sequences", "Sequences that are being decoded.", () => scheduler.usage.sequences);
  metrics.gauge("cache_cells", "KV cells in use, the prefix cache's included.", () => scheduler.usage.cells);
  metrics.gauge("resident_bytes", "The memory of the gRPC process.", process.memoryUsage.rss);

  const health = HealthState();
  const state = { engineIsUp: true, draining: false };
  const isServing = (): boolean => state.engineIsUp && !state.draining;
  const update = (change: Partial<typeof state>): void => {
    Object.assign(state, change);
    for (const service of ["", SteeringServiceDefinition.fullName]) {
      health.setStatus(isServing() ? "healthy" : "unhealthy", service);
    }
  };
  update({});
  engine.on("crashed", ({ message }) => {
    update({ engineIsUp: false });
    metrics.restarts.inc();
    log.error({ cause: message }, "engine died");
  });
  engine.on("restarted", () => {
    update({ engineIsUp: true });
    log.info({ enginePid: engine.pid }, "engine restarted");
  });

  const serverFor = (tokens: Tokens | undefined, isDraining: () => boolean, isGatewayOnly?: boolean): Server =>
    createGrpcServer({
      ...{ model, scheduler, health, log },
      gatekeeper: gatekeeper({
        ...{ tokens, permits, isDraining, isGatewayOnly, fingerprint: model.fingerprint },
        // No place can free up before a step ends.
        retryAfterMs: () => Math.ceil(Math.max(SHORTEST_RETRY_MS, lastStepMs)),
        onEnd(report) {
          metrics.countCall(report);
          log[report.code === "OK" ? "debug" : "info"](report, "call");
        },
      }),
    });
  const server = serverFor(options.tokens, () => state.draining);
  let frontDoor: Server | undefined;
  let front: Pick<RunningServer, "stop"> | undefined;
  let status: Awaited<ReturnType<typeof startStatusServer>> | undefined;
  const stop = async (drainSeconds: number = 0): Promise<void> => {
    update({ draining: true });
    const frontStopped = front?.stop(drainSeconds);
    if (drainSeconds > 0) {
      log.info({ calls: permits.taken }, "draining");
      // A health watcher never hangs up, so the last answers get a moment to leave, and no more.
      const answered = permits.allReturned().then(() => setTimeout(FLUSH_MS));
      await Promise.race([answered, setTimeout(1000 * drainSeconds, undefined, { ref: false })]);
    }
    await frontStopped;
    log.info({ calls: permits.taken }, "stopped");
    server.forceShutdown();
    frontDoor?.forceShutdown();
    status?.close();
    await Promise.all([engine.stop(), model.encoder.stop()]);
  };

  try {
    if (options.front) {
      const token = randomUUID();
      // It stays open while the server drains, since one of the front's requests may take several calls.
      frontDoor = serverFor({ [token]: "http" }, () => false, true);
      const servers = [`127.0.0.1:${await frontDoor.listen("127.0.0.1:0")}`];
      front = await options.front({ servers, token }, metrics.registry);
    }
    const host = isIPv6(options.host) ? `[${options.host}]` : options.host;
    const port = await server.listen(`${host}:${options.port}`, credentials).catch((error: Error) => {
      throw new StartupError(`Cannot listen on ${host}:${options.port}. Choose another --port. (${error.message})`);
    });
    if (options.metricsPort !== undefined) {
      status = await startStatusServer({ ...options, port: options.metricsPort }, metrics.registry, isServing);
    }
    const running = { address: `${host}:${port}`, metricsPort: status?.port };
    const { precision, device, fingerprint } = model;
    const { lateStart } = engine.limits;
    const { singleLogits } = model;
    log.info(
      {
        ...running,
        model: model.model,
        precision,
        device,
        fingerprint,
        lateStart,
        singleLogits,
        repeatable: model.repeatable,
        kernel: model.kernel,
        enginePid: engine.pid,
      },
      "serving",
    );
    return { ...running, model, failed: once(engine, "failed").then(([cause]) => cause), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
