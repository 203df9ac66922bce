import { createChannel, createClient } from "nice-grpc";
import { HealthDefinition } from "nice-grpc-server-health";
import { SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import { type ServerOptions, startServer } from "../../server/startup/start-server.js";
import { readMetrics } from "./metrics.js";

export const SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

/** The real server and engine on a free loopback port, and a gRPC client of it. */
export async function startTestServer(options: Partial<ServerOptions> = {}) {
  const threads = Number(process.env.FAITHSTEER_TEST_THREADS) || 1;
  const server = await startServer({
    model: SMALL_MODEL,
    host: "127.0.0.1",
    port: 0,
    metricsPort: 0,
    threads,
    ...options,
  });
  const channel = createChannel(server.address, undefined, { "grpc.enable_http_proxy": 0 });
  return {
    address: server.address,
    metricsPort: server.metricsPort,
    channel,
    client: createClient(SteeringServiceDefinition, channel),
    health: async () =>
      (await createClient(HealthDefinition, channel).check({ service: "" })).status === 1 ? "SERVING" : "NOT_SERVING",
    metrics: () => readMetrics(server.metricsPort),
    async stop() {
      channel.close();
      await server.stop();
    },
  };
}
