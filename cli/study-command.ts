import type { Interfaces } from "@oclif/core";
import { BaseCommand } from "./base-command.js";
import { withConfig } from "./config/read-config.js";
import type { RunFlags } from "./flags.js";

/** A command whose flags may also come from a --config file. */
export abstract class StudyCommand extends BaseCommand {
  protected async parseStudy<Flags extends Interfaces.FlagInput>(command: {
    flags: Flags;
  }): Promise<Interfaces.InferredFlags<Flags> & Pick<RunFlags, "fromFile" | "typed">> {
    const { flags, raw } = await this.parse(command);
    const typed = raw.flatMap((token) => (token.type === "flag" ? token.flag : []));
    return { ...withConfig(flags, typed, command.flags), typed } as Interfaces.InferredFlags<Flags> & RunFlags;
  }
}
