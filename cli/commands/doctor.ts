import { ClientError, Status } from "nice-grpc";
import { printable, RELEASE } from "../../client/entry/base.js";
import { Connection, type ConnectionOptions, proveSteering } from "../../client/entry/model.js";
import { EngineProcess } from "../../server/engine/engine-process.js";
import type { DeviceChoice } from "../../server/gpu/gpu-builds.js";
import { BaseCommand } from "../base-command.js";
import { modelFlags } from "../model-flags.js";
import { reachModel } from "../reach-model.js";
import { Reporter } from "../terminal/reporter.js";

const SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";

export default class Doctor extends BaseCommand {
  static override summary = "Check this machine, or running servers, and say how to fix each failure.";
  static override description =
    `Without --server or --model, it checks with ${SMALL_MODEL}, which is a 270 MB download.`;
  static override examples = ["<%= config.bin %> doctor", "<%= config.bin %> doctor --server gpu1:50051 --tls"];
  static override flags = modelFlags;

  private readonly reporter = new Reporter();

  async run(): Promise<void> {
    const { flags } = await this.parse(Doctor);
    this.log(`FaithSteer ${RELEASE} on Node ${process.versions.node}, ${process.platform} ${process.arch}`);
    if (flags.server === undefined && !(await this.checkLibraries(flags.device ?? "auto"))) return;
    const server = await this.attempt(flags.server === undefined ? "model" : "credentials", () =>
      reachModel({ ...flags, model: flags.model ?? SMALL_MODEL, "retry-seconds": 0 }, this.reporter),
    );
    if (!server) return;
    const { connect } = server;
    const healthy: string[] = [];
    for (const address of connect.servers) {
      if (connect.servers.length > 1) this.log(printable(address));
      if (await this.checkServer({ ...connect, servers: [address] })) healthy.push(address);
    }
    if (healthy.length > 1) {
      const together = await this.attempt("replicas", () => Connection.open({ ...connect, servers: healthy }));
      if (together) this.report(true, "replicas", `${healthy.length} servers have the same model`);
      together?.close();
    }
    await server.stop();
  }

  private async checkLibraries(device: DeviceChoice): Promise<boolean> {
    const engine = new EngineProcess();
    const hardware = await this.attempt(device === "auto" ? "libraries" : "device", () => engine.call("open", device));
    await engine.stop();
    if (hardware) this.report(true, "libraries", "llama.cpp loads, in the version that FaithSteer needs");
    return Boolean(hardware);
  }

  private async checkServer(connect: ConnectionOptions): Promise<boolean> {
    const warn = (message: string): void => this.reporter.say(`Warning: ${message}`);
    const connection = await this.attempt("connection", () => Connection.open(connect, warn));
    if (!connection) return false;
    const { model, precision, layerCount, device, warnings, kernel, repeatable } = connection.info;
    this.report(true, "connection", `${connect.servers[0]}${connect.tls ? ", over TLS" : ""}`);
    this.report(true, "credentials", connect.token || connect.tls?.cert ? "accepted" : "none needed");
    this.report(warnings.length === 0, "device", [device, ...warnings].join(". "));
    this.report(true, "model", `${model} in ${precision}, ${layerCount} blocks`);
    const bits = repeatable ? "the same bits in any batch" : "rounding depends on the batch";
    this.report(true, "arithmetic", `${kernel}, ${bits}`);
    const effect = await this.attempt("steering", () => proveSteering(connection));
    if (effect) this.report(true, "steering", effect);
    connection.close();
    return true;
  }

  private attempt<T>(check: string, work: () => Promise<T>): Promise<T | undefined> {
    return work().catch(({ message, cause }: Error) => {
      const isRefusal = cause instanceof ClientError && cause.code === Status.UNAUTHENTICATED;
      this.report(false, isRefusal ? "credentials" : check, message);
      return undefined;
    });
  }

  private report(isWell: boolean, check: string, finding: string): void {
    this.reporter.close();
    this.log(printable(`${isWell ? "✓" : "✗"} ${check}: ${finding}`));
    if (!isWell) process.exitCode = 1;
  }
}
