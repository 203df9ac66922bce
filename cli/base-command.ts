import { Command } from "@oclif/core";
import { FaithSteerError, printable } from "../client/entry/base.js";
import { StartupError } from "../server/startup-error.js";

export abstract class BaseCommand extends Command {
  /** What the user can mend gets its message alone, unwrapped so that a command in it can be copied. */
  protected override async catch(error: Error & { syscall?: string }): Promise<unknown> {
    if (!(error instanceof FaithSteerError || error instanceof StartupError || error.syscall))
      return super.catch(error);
    this.logToStderr(`Error: ${printable(error.message)}`);
    return this.exit(1);
  }
}
