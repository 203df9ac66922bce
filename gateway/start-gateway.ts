import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { type AddressInfo, isIPv6 } from "node:net";
import { setTimeout } from "node:timers/promises";
import { type Logger, pino } from "pino";
import { Registry } from "prom-client";
import { type AccessOptions, checkAccess } from "../server/access/credentials.js";
import { Permits } from "../server/access/permits.js";
import { startStatusServer } from "../server/observe/status-server.js";
import { StartupError } from "../server/startup-error.js";
import { compileChatTemplate } from "../server/text/chat-template.js";
import { learnToolFormat } from "../server/text/tool-format.js";
import { createApp } from "./http/app.js";
import { httpMetrics } from "./http/metrics.js";
import type { Playground } from "./playground/routes.js";
import { learnOpening } from "./steering/response-start.js";
import { checkServedVector, type ServedVector } from "./steering/vector-files.js";
import { describeVerdict } from "./steering/verdict.js";
import { tokenTexts } from "./token-texts.js";
import { type ConnectionOptions, Upstream } from "./upstream.js";

export interface GatewayOptions extends AccessOptions {
  connect: ConnectionOptions;
  vectors: ServedVector[];
  /** 0 takes any free port. */
  port: number;
  metricsPort?: number;
  /** Given when the gateway runs in a server's own process. That server's metrics port then has the gateway's metrics too. */
  embedded?: { registry: Registry };
  /** The most requests in progress. Default: the servers' limit on calls, for each address. */
  queue?: number;
  /** Also serves a page on which to try the vectors. */
  playground?: Playground;
  log?: Logger;
}

export interface RunningGateway {
  /** The base URL for an OpenAI client. */
  url: string;
  metricsPort?: number;
  warnings: string[];
  /** The verdict of each served vector, in words. */
  verdicts: string[];
  /** Takes no more requests, and gives those in progress up to `drainSeconds` to end. */
  stop(drainSeconds?: number): Promise<void>;
}

const SOCKETS = {
  // This limits how long a request may take to arrive. Its answer may take any time.
  requestTimeout: 60_000,
  // TCP keepalive frees the work of a caller that has silently lost its network.
  keepAlive: true,
  keepAliveInitialDelay: 30_000,
  // Clients and balancers give up an idle connection sooner than this, so none is closed as a new request arrives.
  keepAliveTimeout: 75_000,
};

/** Opens an OpenAI-compatible endpoint in front of gRPC servers, once every vector is known to fit their model. */
export async function startGateway(options: GatewayOptions): Promise<RunningGateway> {
  const { host, vectors, log = pino({ enabled: false }), embedded, playground } = options;
  const registry = embedded?.registry ?? new Registry();
  checkAccess(options);
  const upstream = await Upstream.open(options.connect, { queue: options.queue, isEmbedded: Boolean(embedded) }, log);
  const { info } = upstream;
  const permits = new Permits(upstream.limits);
  let isDraining = false;
  let server: Server | undefined;
  let status: Awaited<ReturnType<typeof startStatusServer>> | undefined;
  const stop = async (drainSeconds: number = 0): Promise<void> => {
    isDraining = true;
    if (drainSeconds > 0) {
      log.info({ requests: permits.taken }, "draining HTTP");
      await Promise.race([permits.allReturned(), setTimeout(1000 * drainSeconds, undefined, { ref: false })]);
    }
    server?.close().closeAllConnections();
    status?.close();
    upstream.close();
  };

  try {
    const warnings = vectors.flatMap((served) => checkServedVector(served, info));
    const ask = upstream.askFor("start-up");
    const textsOf = await tokenTexts(ask, info.limits.prompts);
    const toolFormat = info.chatTemplate
      ? learnToolFormat(compileChatTemplate(info.chatTemplate, info.specialTokens))
      : undefined;
    const served = { info, vectors, textsOf, toolFormat, opening: await learnOpening(ask, textsOf) };
    const metrics = httpMetrics(registry, () => permits.taken);
    const app = createApp({
      served,
      upstream,
      access: options,
      permits,
      metrics,
      log,
      playground,
      isDraining: () => isDraining,
    });
    server = httpServer(options, app);
    await once(server.listen(options.port, host), "listening").catch(({ message }: Error) => {
      throw new StartupError(`Cannot listen on port ${options.port}. Choose another --http-port. (${message})`);
    });
    if (options.metricsPort !== undefined) {
      status = await startStatusServer({ ...options, port: options.metricsPort }, registry, () => !isDraining);
    }
    const { port } = server.address() as AddressInfo;
    const url = `${options.tls ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${port}/v1`;
    const running = { url, metricsPort: status?.port };
    log.info({ ...running, model: info.model, vectors: vectors.map(({ name }) => name) }, "serving HTTP");
    return { ...running, warnings, verdicts: vectors.map((one) => describeVerdict(one, info)), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function httpServer({ tls }: AccessOptions, app: RequestListener): Server {
  if (!tls) return createServer(SOCKETS, app);
  const { cert, key, clientCa: ca } = tls;
  return createTlsServer({ ...SOCKETS, cert, key, ca, requestCert: ca !== undefined }, app);
}
