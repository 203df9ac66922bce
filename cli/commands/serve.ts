import { Flags } from "@oclif/core";
import { pino } from "pino";
import { isLoopback } from "../../proto/conventions.js";
import { parseTokens } from "../../server/access/tokens.js";
import { SPLIT_MODES } from "../../server/engine/load-model.js";
import { compileTip } from "../../server/native/compiled-cpu.js";
import { type RunningServer, type ServerOptions, startServer } from "../../server/startup/start-server.js";
import { StartupError } from "../../server/startup-error.js";
import { BaseCommand } from "../base-command.js";
import { inGroup, parseNumber, readText, splitList } from "../flag-values.js";
import { DEFAULT_MODEL, engineFlags } from "../model-flags.js";
import { Reporter } from "../terminal/reporter.js";

const port = { min: 0, max: 65535, helpValue: "P" };

export default class Serve extends BaseCommand {
  static override summary = "Serve a model over gRPC. The port opens when the model is ready.";
  static override description = "Logs go to stdout as JSON Lines. They hold no prompts and no tokens.";
  static override examples = [
    `<%= config.bin %> serve --model ${DEFAULT_MODEL} --port 50051`,
    "<%= config.bin %> serve --host 0.0.0.0 --tokens tokens.txt --tls-cert cert.pem --tls-key key.pem",
  ];
  static override flags = {
    ...engineFlags,
    host: Flags.string({ summary: "The address to listen on.", default: "127.0.0.1" }),
    port: Flags.integer({ summary: "0 takes any free port.", default: 50051, ...port }),
    "metrics-port": Flags.integer({ summary: "Serve /metrics and /healthz there, in plain HTTP.", ...port }),
    queue: Flags.integer({ summary: "The most calls in progress. Default: 128.", min: 1, max: 65536, helpValue: "N" }),
    "drain-seconds": Flags.integer({ summary: "How long SIGTERM waits for calls.", default: 25, min: 0, max: 86400 }),
    "log-level": Flags.option({
      summary: "debug also logs the calls that succeed.",
      options: ["debug", "info", "error", "silent"] as const,
      default: "info",
    })(),
    ...inGroup("ACCESS", {
      tokens: Flags.string({ summary: "Lines of NAME:TOKEN. Calls then need one of them.", helpValue: "FILE" }),
      "tls-cert": Flags.string({ summary: "This server's certificate.", helpValue: "PEM", dependsOn: ["tls-key"] }),
      "tls-key": Flags.string({ summary: "Its private key.", helpValue: "PEM", dependsOn: ["tls-cert"] }),
      "tls-client-ca": Flags.string({
        summary: "Let in only clients with a certificate from this authority.",
        helpValue: "PEM",
        dependsOn: ["tls-cert"],
      }),
      "allow-unauthenticated": Flags.boolean({ summary: "Listen beyond loopback with no tokens or client CA." }),
    }),
    ...inGroup("GPU", {
      "split-mode": Flags.option({
        summary: "How llama.cpp splits the model. Default: layer.",
        options: SPLIT_MODES,
      })(),
      "tensor-split": Flags.string({ summary: "Each GPU's share of the model.", helpValue: "3,1" }),
      "main-gpu": Flags.integer({ summary: "The GPU that --split-mode none uses.", min: 0, helpValue: "I" }),
    }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Serve);
    const { model = DEFAULT_MODEL, threads, device, precision, context, host, port, queue } = flags;
    const read = (flag: "tokens" | "tls-cert" | "tls-key" | "tls-client-ca"): string | undefined =>
      readText(`--${flag}`, flags[flag]);
    const [cert, shares] = [read("tls-cert"), flags["tensor-split"]];
    const options: ServerOptions = {
      ...{ model, threads, device, precision, context, host, port, queue },
      metricsPort: flags["metrics-port"],
      tokens: flags.tokens === undefined ? undefined : parseTokens(flags.tokens, read("tokens") as string),
      tls: cert === undefined ? undefined : { cert, key: read("tls-key") as string, clientCa: read("tls-client-ca") },
      allowUnauthenticated: flags["allow-unauthenticated"],
      splitMode: flags["split-mode"],
      tensorSplit: shares === undefined ? shares : splitList(shares).map((one) => parseNumber("--tensor-split", one)),
      mainGpu: flags["main-gpu"],
      log: pino({ level: flags["log-level"], formatters: { level: (level) => ({ level }) } }),
    };

    let serving: RunningServer | undefined;
    // Exiting, unlike the signal's default, also ends an engine that is still loading. A second signal does not wait.
    const onSignal = async (signal: NodeJS.Signals): Promise<void> => {
      const draining = serving?.stop(signal === "SIGTERM" ? flags["drain-seconds"] : 0);
      serving = undefined;
      await draining;
      process.exit();
    };
    process.on("SIGINT", onSignal).on("SIGTERM", onSignal);

    const reporter = new Reporter();
    reporter.say(`Loading ${model}`);
    const server = await startServer(options, reporter.onModelProgress).finally(() => reporter.close());
    serving = server;
    for (const warning of [...server.model.warnings, ...exposure(options)]) reporter.say(`Warning: ${warning}`);
    const tip = compileTip(device);
    if (tip) reporter.say(tip);
    const served = server.model;
    reporter.say(`Serving ${served.model} in ${served.precision}, on ${served.device}, at ${server.address}`);
    const { message } = await server.failed;
    await server.stop();
    throw new StartupError(`The engine died, and could not be started again. ${message}`);
  }
}

function exposure({ host, tls, tokens }: ServerOptions): string[] {
  if (isLoopback(host)) return [];
  return [
    ...(tokens || tls?.clientCa ? [] : ["anyone who can reach this server can use it."]),
    ...(tls ? [] : ["without --tls-cert, prompts and tokens cross the network in clear."]),
  ];
}
