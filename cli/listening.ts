// The flags and behaviour that `serve`, `gateway` and `play` share: who may call, what is logged, and how they stop.

import { Flags, type Interfaces } from "@oclif/core";
import { type Logger, pino } from "pino";
import { isLoopback } from "../proto/conventions.js";
import type { AccessOptions } from "../server/access/credentials.js";
import { parseTokens } from "../server/access/tokens.js";
import { inGroup, readText } from "./flag-values.js";
import { modelFlags } from "./model-flags.js";

export const portBounds = { min: 0, max: 65535, helpValue: "P" };

export const vectorFlag = {
  summary: "A vector to serve as a model. Its default name is the file's, without the extension. May be repeated.",
  helpValue: "[NAME=]FILE",
  multiple: true,
} as const;

const LOG_LEVELS = ["debug", "info", "error", "silent"] as const;

export function logLevelFlag(level: (typeof LOG_LEVELS)[number]): Interfaces.OptionFlag<typeof level> {
  const summary = "How much to log. Only debug logs the calls that succeed.";
  return Flags.option({ summary, options: LOG_LEVELS, default: level })();
}

export const listenFlags = {
  host: Flags.string({ summary: "The address to listen on.", default: "127.0.0.1" }),
  "metrics-port": Flags.integer({ summary: "Serve /metrics and /healthz on this port, in plain HTTP.", ...portBounds }),
  "drain-seconds": Flags.integer({
    summary: "How long calls in progress may take to finish after SIGTERM.",
    default: 25,
    min: 0,
    max: 86400,
  }),
  "log-level": logLevelFlag("info"),
  ...inGroup("ACCESS", {
    tokens: Flags.string({
      summary: "A file with one NAME:TOKEN on each line. Every call then needs one of these tokens.",
      helpValue: "FILE",
    }),
    "tls-cert": Flags.string({ summary: "This server's certificate.", helpValue: "PEM", dependsOn: ["tls-key"] }),
    "tls-key": Flags.string({
      summary: "The private key of that certificate.",
      helpValue: "PEM",
      dependsOn: ["tls-cert"],
    }),
    "tls-client-ca": Flags.string({
      summary: "Accept only clients with a certificate from this authority.",
      helpValue: "PEM",
      dependsOn: ["tls-cert"],
    }),
    "allow-unauthenticated": Flags.boolean({
      summary: "Allow a --host other than loopback without tokens or client certificates.",
    }),
  }),
};

/** How a command that listens reaches its own servers. As in `serve`, --tls-cert and --tls-key belong to its own port. */
export const upstreamFlags = inGroup("SERVER", {
  "token-file": modelFlags["token-file"],
  tls: modelFlags.tls,
  "tls-ca": modelFlags["tls-ca"],
  "client-cert": Flags.string({
    summary: "The certificate to show to servers that use mutual TLS.",
    helpValue: "PEM",
    dependsOn: ["client-key"],
  }),
  "client-key": Flags.string({
    summary: "The private key of that certificate.",
    helpValue: "PEM",
    dependsOn: ["client-cert"],
  }),
  "allow-cleartext-token": modelFlags["allow-cleartext-token"],
  "retry-seconds": Flags.integer({
    summary: "How long a request waits for a lost server. Default: 10.",
    helpValue: "S",
  }),
});

type ListenFlags = Interfaces.InferredFlags<typeof listenFlags>;

interface Stoppable {
  stop(drainSeconds: number): Promise<void>;
}

export function listeningFrom(flags: ListenFlags): AccessOptions & { metricsPort?: number; log: Logger } {
  const read = (flag: "tokens" | "tls-cert" | "tls-key" | "tls-client-ca"): string | undefined =>
    readText(`--${flag}`, flags[flag]);
  const cert = read("tls-cert");
  return {
    host: flags.host,
    metricsPort: flags["metrics-port"],
    tokens: flags.tokens === undefined ? undefined : parseTokens(flags.tokens, read("tokens") as string),
    tls: cert === undefined ? undefined : { cert, key: read("tls-key") as string, clientCa: read("tls-client-ca") },
    allowUnauthenticated: flags["allow-unauthenticated"],
    log: pino({ level: flags["log-level"], formatters: { level: (level) => ({ level }) } }),
  };
}

/** Call this before loading, and pass the server to its result. SIGTERM lets calls finish, and SIGINT stops at once. */
export function stopOnSignals(flags: ListenFlags): (serving: Stoppable) => void {
  let serving: Stoppable | undefined;
  // Exiting, unlike the signal's default, also ends an engine that is still loading. A second signal does not wait.
  const onSignal = async (signal: NodeJS.Signals): Promise<void> => {
    const draining = serving?.stop(signal === "SIGTERM" ? flags["drain-seconds"] : 0);
    serving = undefined;
    await draining;
    process.exit();
  };
  process.on("SIGINT", onSignal).on("SIGTERM", onSignal);
  return (started) => {
    serving = started;
  };
}

export function exposure({ host, tls, tokens }: AccessOptions): string[] {
  if (isLoopback(host)) return [];
  return [
    ...(tokens || tls?.clientCa ? [] : ["anyone who can reach this server can use it."]),
    ...(tls ? [] : ["without --tls-cert, prompts and tokens cross the network unencrypted."]),
  ];
}
