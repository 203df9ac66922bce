import { Command } from "@oclif/core";
import { didYouMean, FaithSteerError, printable, SettingError } from "../client/entry/base.js";
import { StartupError } from "../server/startup-error.js";
import { flagNameOf } from "./flag-values.js";

export abstract class BaseCommand extends Command {
  /** A problem that the user can fix is shown with no stack trace, and unwrapped so that a command in it can be copied. */
  protected override async catch(
    error: Error & { syscall?: string; showHelp?: boolean; flags?: unknown },
  ): Promise<unknown> {
    // oclif would follow a mistake in the flags with the whole help, which scrolls it off the screen.
    if (error.showHelp) error.showHelp = false;
    if (Array.isArray(error.flags)) {
      const known = Object.keys(this.ctor.flags ?? {}).map((name) => `--${name}`);
      const [first, ...rest] = error.message.split("\n");
      error.message = [first + didYouMean(`${error.flags[0]}`.split("=")[0], known), ...rest].join("\n");
    }
    if (!(error instanceof FaithSteerError || error instanceof StartupError || error.syscall))
      return super.catch(error);
    this.logToStderr(`Error: ${printable(this.inTermsOfFlags(error))}`);
    return this.exit(1);
  }

  private inTermsOfFlags(error: Error): string {
    if (!(error instanceof SettingError)) return error.message;
    const [setting, ...keys] = error.setting.split(".");
    const name = flagNameOf(setting);
    // `explore` has --alphas in place of --alpha.
    const flag = [name, `${name}s`].find((one) => Object.hasOwn(this.ctor.flags ?? {}, one));
    return flag
      ? `${[`--${flag}`, ...keys.filter((key) => !/^\d+$/.test(key))].join(" ")}: ${error.problem}`
      : error.message;
  }
}
