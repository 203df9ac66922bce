import { Flags } from "@oclif/core";
import Table from "cli-table3";
import { chooseSources, dataCacheFolder, listSource, Origin } from "../../../client/entry/suites.js";
import { BaseCommand } from "../../base-command.js";
import { mirrorFlag } from "../../reader-flags.js";

export default class Data extends BaseCommand {
  static override summary = "List the paper suite's files, with their licences and whether they are cached.";
  static override flags = { mirror: mirrorFlag, json: Flags.boolean({ summary: "Print one JSON document." }) };

  async run(): Promise<void> {
    const { flags } = await this.parse(Data);
    const origin = new Origin(flags.mirror);
    const files = await Promise.all(chooseSources([]).map((source) => listSource(source, origin)));
    const cache = dataCacheFolder();
    if (flags.json) return this.log(JSON.stringify({ cache, mirror: origin.mirror, files }, null, 2));

    const table = new Table({
      head: ["File", "Rows", "Size", "Cached", "Licence"],
      colAligns: ["left", "right", "right"],
      style: { head: [], border: [], compact: true },
    });
    for (const { file, rows, bytes, cached, licence } of files) {
      table.push([file, rows, bytes ? `${Math.ceil(bytes / 1000)} kB` : "?", cached ? "yes" : "no", licence]);
    }
    this.log(table.toString());
    this.log(`Made by: ${[...new Set(files.map(({ credit }) => credit))].join("; ")}.`);
    this.log(
      `Cache: ${cache}\nFiles that are not cached are downloaded at first use from ${origin.mirror ?? "their publishers"}.`,
    );
  }
}
