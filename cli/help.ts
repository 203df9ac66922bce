import { type Command, Help } from "@oclif/core";

const ALL = "help-all";

/** A command with `--help-all` has too many flags for one screen, so its `--help` shows those in no group. */
export default class ShortHelp extends Help {
  protected override formatCommand(command: Command.Loadable): string {
    if (!command.flags[ALL] || process.argv.includes(`--${ALL}`)) return super.formatCommand(command);
    const common = Object.values(command.flags).filter(({ helpGroup }) => !helpGroup);
    const rows = common.map((flag) => {
      const value = flag.type === "option" ? ` ${flag.helpValue ?? flag.options?.join("|")}` : "";
      return [`--${flag.name}${value}`, flag.summary];
    });
    const examples = (command.examples ?? []).map((example) => `$ ${this.render(`${example}`)}`);
    const flags = this.renderList(rows, { indentation: 2, stripAnsi: this.opts.stripAnsi });
    return [`EXAMPLES\n${this.indent(examples.join("\n"))}`, `FLAGS\n${this.indent(flags)}`].join("\n\n");
  }
}
