import { Flags } from "@oclif/core";
import type { RunningGateway } from "../../gateway/index.js";
import { SPLIT_MODES } from "../../server/engine/load-model.js";
import { DEFAULT_STALL_SECONDS } from "../../server/engine/watchdog.js";
import { compileTip } from "../../server/native/compiled-cpu.js";
import { type ServerOptions, startServer } from "../../server/startup/start-server.js";
import { StartupError } from "../../server/startup-error.js";
import { BaseCommand } from "../base-command.js";
import { inGroup, parseNumber, splitList } from "../flag-values.js";
import { exposure, listenFlags, listeningFrom, portBounds, stopOnSignals, vectorFlag } from "../listening.js";
import { DEFAULT_MODEL, engineFlags } from "../model-flags.js";
import { Reporter } from "../terminal/reporter.js";

export default class Serve extends BaseCommand {
  static override summary = "Serve a model over gRPC and, with --http-port, to OpenAI clients.";
  static override description =
    "The port opens when the model is ready. Logs go to stdout as JSON Lines, and contain no prompts or access tokens.";
  static override examples = [
    `<%= config.bin %> serve --model ${DEFAULT_MODEL} --port 50051`,
    "<%= config.bin %> serve --http-port 8000 --vector runs/x/vectors/optimism/caa.safetensors",
    "<%= config.bin %> serve --host 0.0.0.0 --tokens tokens.txt --tls-cert cert.pem --tls-key key.pem",
  ];
  static override usage = "serve [--model M] [--port P] [--http-port P --vector FILE] [FLAGS]";
  static override flags = {
    ...engineFlags,
    port: Flags.integer({ summary: "The gRPC port. 0 takes any free port.", default: 50051, ...portBounds }),
    queue: Flags.integer({ summary: "The most calls in progress. Default: 128.", min: 1, max: 65536, helpValue: "N" }),
    "stall-seconds": Flags.integer({
      summary: "How long the engine may be frozen before it is replaced.",
      default: DEFAULT_STALL_SECONDS,
      min: 1,
      max: 86400,
    }),
    ...listenFlags,
    ...inGroup("HTTP", {
      "http-port": Flags.integer({ summary: "Also answer OpenAI clients on this port.", ...portBounds }),
      vector: Flags.string({ ...vectorFlag, dependsOn: ["http-port"] }),
    }),
    ...inGroup("GPU", {
      "split-mode": Flags.option({
        summary: "How llama.cpp splits the model between GPUs. Default: layer.",
        options: SPLIT_MODES,
      })(),
      "tensor-split": Flags.string({ summary: "Each GPU's share of the model.", helpValue: "3,1" }),
      "main-gpu": Flags.integer({ summary: "The GPU that --split-mode none uses.", min: 0, helpValue: "I" }),
    }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Serve);
    const { model = DEFAULT_MODEL, threads, device, precision, context, port, queue } = flags;
    const shares = flags["tensor-split"];
    const listening = listeningFrom(flags);
    const options: ServerOptions = {
      ...{ model, threads, device, precision, context, port, queue },
      ...listening,
      lateStart: !flags["no-late-start"],
      stallSeconds: flags["stall-seconds"],
      splitMode: flags["split-mode"],
      tensorSplit: shares === undefined ? shares : splitList(shares).map((one) => parseNumber("--tensor-split", one)),
      mainGpu: flags["main-gpu"],
    };

    const whenServing = stopOnSignals(flags);
    const reporter = new Reporter();
    const httpPort = flags["http-port"];
    let gateway: RunningGateway | undefined;
    if (httpPort !== undefined) {
      const { loadServedVectors, startGateway } = await import("../../gateway/index.js");
      const http = {
        ...listening,
        port: httpPort,
        metricsPort: undefined,
        vectors: await loadServedVectors(flags.vector),
      };
      options.front = async (connect, registry) => {
        gateway = await startGateway({ ...http, connect, embedded: { registry } });
        return gateway;
      };
    }
    reporter.say(`Loading ${model}`);
    const server = await startServer(options, reporter.onModelProgress).finally(() => reporter.close());
    whenServing(server);
    for (const warning of [...server.model.warnings, ...(gateway?.warnings ?? []), ...exposure(options)])
      reporter.say(`Warning: ${warning}`);
    const tip = compileTip(server.model.device);
    if (tip) reporter.say(tip);
    const served = server.model;
    for (const verdict of gateway?.verdicts ?? []) reporter.say(verdict);
    if (gateway) reporter.say(`OpenAI clients: ${gateway.url}`);
    reporter.say(`Serving ${served.model} in ${served.precision}, on ${served.device}, at ${server.address}`);
    const { message } = await server.failed;
    await server.stop();
    throw new StartupError(`The engine died, and could not be started again. ${message}`);
  }
}
