import { Flags } from "@oclif/core";
import { startServer } from "../../server/start-server.js";
import { StartupError } from "../../server/startup-error.js";
import { BaseCommand } from "../base-command.js";
import { DEFAULT_MODEL, engineFlags } from "../flags.js";
import { Reporter } from "../terminal/reporter.js";

export default class Serve extends BaseCommand {
  static override summary = "Serve a model over gRPC, on loopback. The port opens when the model is ready.";
  static override examples = [`<%= config.bin %> serve --model ${DEFAULT_MODEL} --port 50051`];
  static override flags = {
    ...engineFlags,
    host: Flags.string({
      summary: "The address to listen on. Calls are neither encrypted nor authenticated.",
      default: "127.0.0.1",
    }),
    port: Flags.integer({ summary: "0 takes any free port.", default: 50051, min: 0, max: 65535 }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Serve);
    const reporter = new Reporter();
    const model = flags.model ?? DEFAULT_MODEL;
    // Exiting, unlike the signal's default, also ends an engine that is still loading.
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit());
    reporter.say(`Loading ${model}`);
    const server = await startServer({ ...flags, model }, reporter.onModelProgress).finally(() => reporter.close());

    const { precision, device, warnings } = server.model;
    for (const warning of warnings) reporter.say(`Warning: ${warning}`);
    if (!/^(localhost|127\.|::1$)/.test(flags.host)) {
      reporter.say(`Warning: anyone who can reach ${server.address} can use this server, and read its traffic.`);
    }
    reporter.say(`Serving ${server.model.model} in ${precision}, on ${device}, at ${server.address}`);
    const { message } = await server.engineExited;
    await server.stop();
    throw new StartupError(message);
  }
}
