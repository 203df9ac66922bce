import type { Interfaces } from "@oclif/core";
import { BaseCommand } from "./base-command.js";
import { configArguments } from "./config/read-config.js";
import type { RunFlags } from "./flags.js";

/** A command whose flags may also come from a --config file. */
export abstract class StudyCommand extends BaseCommand {
  protected async parseStudy<Flags extends Interfaces.FlagInput>(command: {
    flags: Flags;
  }): Promise<Interfaces.InferredFlags<Flags> & Pick<RunFlags, "fromFile">> {
    const { added, config } = configArguments(this.argv, command.flags);
    const { flags } = await this.parse(command, [...added, ...this.argv]);
    return { ...(flags as Interfaces.InferredFlags<Flags>), fromFile: config };
  }
}
