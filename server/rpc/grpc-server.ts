import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { BinaryWriter } from "@bufbuild/protobuf/wire";
import type { ServerInterceptor, ServerOptions } from "@grpc/grpc-js";
import { createServer, type Server } from "nice-grpc";
import { HealthDefinition, HealthServiceImpl, type HealthState } from "nice-grpc-server-health";
import { ServerReflection, ServerReflectionService } from "nice-grpc-server-reflection";
import type { Logger } from "pino";
import { CaptureResponse, SteeringServiceDefinition } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Scheduler } from "../scheduling/scheduler.js";
import type { ServedModel } from "./served-model.js";
import { statusMiddleware } from "./status-middleware.js";
import { steeringService } from "./steering-service.js";

interface Parts {
  model: ServedModel;
  scheduler: Scheduler;
  health: HealthState;
  gatekeeper: ServerInterceptor;
  log: Logger;
}

/** The steering service, with standard health and reflection. */
export function createGrpcServer({ model, scheduler, health, gatekeeper, log }: Parts): Server {
  const options: ServerOptions = {
    interceptors: [gatekeeper],
    "grpc.max_receive_message_length": model.limits.messageBytes,
    // Pings free the work of a client that has silently lost its network. Node fails every ping on a connection that is
    // closing gracefully, which ends its calls. So connections have no age limit, and draining does not close them.
    "grpc.keepalive_time_ms": 30_000,
    "grpc.keepalive_timeout_ms": 60_000,
  };
  const server = createServer(options);
  server.with(statusMiddleware(log)).add(withOneWriter(), steeringService(model, scheduler));
  server.add(HealthDefinition, HealthServiceImpl(health));
  const descriptors = readFileSync(createRequire(import.meta.url).resolve("#descriptors"));
  const services = [SteeringServiceDefinition.fullName, HealthDefinition.fullName];
  server.add(ServerReflectionService, ServerReflection(descriptors, services));
  return server;
}

/** Reuses one buffer for Capture's large responses. A new one for each would spend most of its time growing. */
function withOneWriter(): typeof SteeringServiceDefinition {
  const { methods } = SteeringServiceDefinition;
  const writer = new BinaryWriter();
  const responseType = {
    ...CaptureResponse,
    encode: (response: CaptureResponse) => CaptureResponse.encode(response, writer),
  };
  return { ...SteeringServiceDefinition, methods: { ...methods, capture: { ...methods.capture, responseType } } };
}
