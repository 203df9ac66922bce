// The real server in front of the engine that takes no time.
import { fileURLToPath } from "node:url";
import { pino } from "pino";
import { PROTOCOL } from "../../dist/proto/conventions.js";
import { serverCredentials } from "../../dist/server/access/credentials.js";
import { EngineProcess } from "../../dist/server/engine/engine-process.js";
import { Supervisor } from "../../dist/server/engine/supervisor.js";
import { limitsFor } from "../../dist/server/rpc/served-model.js";
import { listen } from "../../dist/server/startup/listen.js";
import { FACTS, LIMITS } from "./shape.js";

const child = new EngineProcess(undefined, fileURLToPath(new URL("engine-main.js", import.meta.url)));
await child.call("open");
const engine = new Supervisor(child, LIMITS, () => process.exit(1));
const model = {
  ...{ ...FACTS, model: "instant", fingerprint: "instant", limits: limitsFor(FACTS.trainedContext), warnings: [] },
  ...{ protocol: PROTOCOL, encoder: { stop() {}, onBehalfOf() {} } },
};
const options = { host: "127.0.0.1", port: 0, metricsPort: 0, log: pino() };
const server = await listen({ model, engine }, options, serverCredentials(options));
process.on("SIGINT", () => server.stop().then(() => process.exit()));
