import { Args, Flags } from "@oclif/core";
import { FaithSteerError } from "../../../client/entry/base.js";
import {
  chooseSources,
  dataCacheFolder,
  Origin,
  STANDINGS,
  type Verification,
  verifySource,
} from "../../../client/entry/suites.js";
import { BaseCommand } from "../../base-command.js";
import { mirrorFlag } from "../../reader-flags.js";

export default class DataVerify extends BaseCommand {
  static override summary = "Check the paper suite's files in the cache, or in a mirror, against their hashes.";
  static override description = "The exit code is not 0 if a file is missing, has changed, or fails an enforced hash.";
  static override strict = false;
  static override args = { names: Args.string({ description: "Behaviours and benchmarks. The default is all." }) };
  static override flags = { mirror: mirrorFlag, json: Flags.boolean({ summary: "Print one JSON document." }) };

  async run(): Promise<void> {
    const { argv, flags } = await this.parse(DataVerify);
    const origin = new Origin(flags.mirror);
    const place = origin.mirror ?? dataCacheFolder();
    const files: Verification[] = [];
    for (const source of chooseSources(argv as string[])) files.push(await verifySource(source, origin));
    const failed = files.filter(({ standing }) => ["missing", "damaged", "rejected"].includes(standing));
    this.log(
      flags.json
        ? JSON.stringify({ place, ok: failed.length === 0, files }, null, 2)
        : files.map(({ file, standing }) => `${file}: ${STANDINGS[standing]}`).join("\n"),
    );
    if (failed.length === 0) return;
    const advice = origin.mirror ? "" : ' Run "faithsteer data fetch".';
    throw new FaithSteerError(`${failed.length} of ${files.length} files in ${place} cannot be used.${advice}`);
  }
}
