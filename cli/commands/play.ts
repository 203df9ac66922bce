import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { Args, Flags } from "@oclif/core";
import { FaithSteerError } from "../../client/entry/base.js";
import { BaseCommand } from "../base-command.js";
import { leadingWith } from "../flag-values.js";
import {
  exposure,
  listenFlags,
  listeningFrom,
  logLevelFlag,
  portBounds,
  stopOnSignals,
  upstreamFlags,
  vectorFlag,
} from "../listening.js";
import { engineFlags } from "../model-flags.js";
import { reachModel } from "../reach-model.js";
import { Reporter } from "../terminal/reporter.js";

export default class Play extends BaseCommand {
  static override summary = "Chat with a run's vectors in your browser, beside the unsteered model and a rival prompt.";
  static override examples = [
    "<%= config.bin %> play runs/x",
    "<%= config.bin %> play --vector caa.safetensors --server gpu1:50051",
  ];
  static override args = { run: Args.string({ description: "A run folder." }) };
  static override flags = leadingWith(["vector", "server", "model", "http-port", "keep", "help-all"], {
    vector: Flags.string({ ...vectorFlag, summary: "A vector file to use in place of a run. May be repeated." }),
    ...engineFlags,
    model: Flags.string({
      summary: "The model to start. Default: the one that the vectors were judged on.",
      helpValue: "M",
    }),
    server: Flags.string({
      summary: "Running servers to use, in place of starting a model.",
      helpValue: "HOST:PORT[,…]",
      exclusive: Object.keys(engineFlags),
    }),
    ...upstreamFlags,
    "http-port": Flags.integer({
      summary: "The page's port. Default: 8000. 0 takes any free port.",
      default: 8000,
      aliases: ["port"],
      ...portBounds,
    }),
    keep: Flags.string({
      summary: "The questions file to which kept prompts are added. Default: kept-questions.jsonl.",
      default: "kept-questions.jsonl",
      helpValue: "FILE",
    }),
    ...listenFlags,
    "log-level": logLevelFlag("error"),
    "help-all": Flags.boolean({ summary: "List every flag, by topic." }),
  });

  async run(): Promise<void> {
    const { args, flags } = await this.parse(Play);
    if ((args.run === undefined) === (flags.vector === undefined))
      this.error(`Give a run folder or --vector FILE${args.run === undefined ? "" : ", not both"}.`);
    if (!/\.jsonl$/i.test(flags.keep) || !existsSync(dirname(flags.keep)))
      throw new FaithSteerError(`--keep: must be a .jsonl file in a folder that exists, got ${flags.keep}`);
    const listening = listeningFrom(flags);
    const whenServing = stopOnSignals(flags);
    const [{ loadServedVectors, startGateway }, { rowsOf, runFolderOf, vectorsOfRun, withModelOf }, pages] =
      await Promise.all([
        import("../../gateway/index.js"),
        import("../play-rows.js"),
        import("../../client/entry/play.js"),
      ]);
    const vectors = args.run === undefined ? await loadServedVectors(flags.vector) : await vectorsOfRun(args.run);
    const run = vectors[0].judged?.run;
    const prompts = run && (await pages.loadPrompts(runFolderOf(vectors[0])));
    // As in `gateway`, --tls-cert and --tls-key belong to the port that this command listens on.
    const reaching = withModelOf(vectors[0], {
      ...flags,
      "tls-cert": flags["client-cert"],
      "tls-key": flags["client-key"],
    });

    const reporter = new Reporter();
    const server = await reachModel(reaching, reporter).finally(() => reporter.close());
    const report = run && prompts && (() => pages.renderPage(run, prompts));
    const keptFile = flags.keep;
    const page = (model: string): string =>
      pages.renderPlayground({ model, rows: rowsOf(vectors, reaching), keptFile, hasReport: Boolean(report) });
    const options = { ...listening, port: flags["http-port"], connect: server.connect, vectors };
    const gateway = await startGateway({ ...options, playground: { page, report, keptFile } }).catch(async (error) => {
      await server.stop();
      throw error;
    });
    whenServing(gateway);
    for (const warning of [...gateway.warnings, ...exposure(listening)]) this.logToStderr(`Warning: ${warning}`);
    this.logToStderr(`Open ${new URL("/", gateway.url)} in your browser. Press Ctrl+C to stop.`);
    // A signal ends the process.
    await new Promise(() => {});
  }
}
