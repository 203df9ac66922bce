import { Args, Flags } from "@oclif/core";
import { printable } from "../../client/entry/base.js";
import { writeTables } from "../../client/entry/report.js";
import { BaseCommand } from "../base-command.js";

export default class Report extends BaseCommand {
  static override summary = "Join finished runs into tables, as Markdown, LaTeX and CSV. It needs no model.";
  static override description = "Runs that are not comparable stay apart, with a warning that says how they differ.";
  static override examples = ["<%= config.bin %> report runs/caa runs/iti --out tables"];
  static override strict = false;
  static override args = {
    run: Args.string({ description: "One or more run folders, or their results.json.", required: true }),
  };
  static override flags = {
    out: Flags.string({
      summary: "The folder for the tables. It replaces an earlier report there.",
      default: "tables",
    }),
  };

  async run(): Promise<void> {
    const { argv, flags } = await this.parse(Report);
    const { files, warnings } = await writeTables(argv as string[], flags.out);
    for (const warning of warnings) this.logToStderr(`Warning: ${printable(warning)}`);
    for (const file of files) this.log(printable(file));
  }
}
