import { loadHelpClass } from "@oclif/core";
import { BaseCommand } from "../../base-command.js";

export default class Export extends BaseCommand {
  static override summary =
    "Write a steered model, its card, a hook, a vector, or the activations for a method of your own.";

  async run(): Promise<void> {
    await this.parse(Export);
    await new (await loadHelpClass(this.config))(this.config).showHelp(["export"]);
  }
}
