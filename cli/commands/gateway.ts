import { Flags } from "@oclif/core";
import { BaseCommand } from "../base-command.js";
import { inGroup, splitList } from "../flag-values.js";
import {
  exposure,
  listenFlags,
  listeningFrom,
  portBounds,
  stopOnSignals,
  upstreamFlags,
  vectorFlag,
} from "../listening.js";
import { credentialsFrom } from "../reach-model.js";

export default class Gateway extends BaseCommand {
  static override summary = "Serve vectors to OpenAI clients, using servers that are already running.";
  static override description = "Logs go to stdout as JSON Lines. They contain no prompts or access tokens.";
  static override examples = [
    "<%= config.bin %> gateway --server gpu1:50051,gpu2:50051 --vector runs/x/vectors/optimism/caa.safetensors",
  ];
  static override flags = {
    vector: Flags.string(vectorFlag),
    "http-port": Flags.integer({
      summary: "The port for OpenAI clients. 0 takes any free port.",
      default: 8000,
      aliases: ["port"],
      ...portBounds,
    }),
    queue: Flags.integer({
      summary: "The most requests in progress. Default: the servers' --queue, for each address.",
      ...{ min: 1, max: 65536, helpValue: "N" },
    }),
    ...listenFlags,
    ...inGroup("SERVER", {
      server: Flags.string({
        summary: "The addresses of running servers, which all have the same model.",
        helpValue: "HOST:PORT[,…]",
        required: true,
      }),
    }),
    ...upstreamFlags,
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Gateway);
    const listening = listeningFrom(flags);
    const credentials = credentialsFrom(flags, "client");
    const connect = { servers: splitList(flags.server), ...credentials, retrySeconds: flags["retry-seconds"] };
    const whenServing = stopOnSignals(flags);
    const { loadServedVectors, startGateway } = await import("../../gateway/index.js");
    const vectors = await loadServedVectors(flags.vector);
    const gateway = await startGateway({
      ...listening,
      port: flags["http-port"],
      queue: flags.queue,
      connect,
      vectors,
    });
    whenServing(gateway);
    for (const warning of [...gateway.warnings, ...exposure(listening)]) this.logToStderr(`Warning: ${warning}`);
    for (const verdict of gateway.verdicts) this.logToStderr(verdict);
    this.logToStderr(`Serving OpenAI clients at ${gateway.url}`);
    // A signal ends the process.
    await new Promise(() => {});
  }
}
