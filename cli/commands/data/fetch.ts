import { Args, Flags } from "@oclif/core";
import { chooseSources, dataCacheFolder, paperLoader, STANDINGS } from "../../../client/entry/suites.js";
import { BaseCommand } from "../../base-command.js";
import { mirrorFlag } from "../../reader-flags.js";

export default class DataFetch extends BaseCommand {
  static override summary = "Download the paper suite's files into the cache, ahead of a run.";
  static override examples = ["<%= config.bin %> <%= command.id %> refusal mmlu"];
  static override strict = false;
  static override args = { names: Args.string({ description: "Behaviours and benchmarks. The default is all." }) };
  static override flags = { mirror: mirrorFlag, json: Flags.boolean({ summary: "Print one JSON document." }) };

  async run(): Promise<void> {
    const { argv, flags } = await this.parse(DataFetch);
    const load = paperLoader({ mirror: flags.mirror, onNotice: (text) => this.logToStderr(text) });
    const files: object[] = [];
    for (const source of chooseSources(argv as string[])) {
      const { dataset, standing } = await load(source);
      const { sha256, items, malformed, duplicates } = dataset;
      const cached = standing !== "substitute";
      files.push({ file: source.file, standing, cached, sha256, items: items.length, malformed, duplicates });
      if (flags.json) continue;
      const counts = `${items.length} read, ${malformed.length} malformed, ${duplicates.length} duplicated`;
      this.log(
        `${source.file}: ${counts}; ${cached ? STANDINGS[standing] : "a substitute, which is not cached, so runs need this mirror"}`,
      );
    }
    const cache = dataCacheFolder();
    this.log(flags.json ? JSON.stringify({ cache, files }, null, 2) : `Cache: ${cache}`);
  }
}
