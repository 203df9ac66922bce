import { existsSync, readFileSync } from "node:fs";
import { Args, Flags } from "@oclif/core";
import { FaithSteerError, writeWhole } from "../../../client/entry/base.js";
import type { Card, RowChoice } from "../../../client/entry/ship.js";
import { CARD_MARK, cardOf, describeStanding, openShipment, renderCard } from "../../../client/entry/ship.js";
import { licenceOf } from "../../../server/bake/licence.js";
import { BaseCommand } from "../../base-command.js";
import { studyFlags } from "../../flags.js";
import { isExport, readExport } from "../../ship/exported.js";
import { judgedModel, rowFlags } from "../../ship/judged-model.js";
import { print } from "../../terminal/print.js";
import { Reporter } from "../../terminal/reporter.js";

export default class ExportCard extends BaseCommand {
  static override summary = "Write a model card with the verdict, in Markdown with the Hub's front matter.";
  static override examples = [
    "<%= config.bin %> export card runs/mine --to README.md",
    "<%= config.bin %> export card steered.gguf --to README.md",
  ];
  static override args = {
    run: Args.string({ description: "A run folder, or an export, whose card also has its proof.", required: true }),
  };
  static override flags = {
    to: Flags.string({ summary: "The file to write.", helpValue: "FILE", required: true }),
    ...rowFlags,
    json: studyFlags.json,
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(ExportCard);
    const { to } = flags;
    const earlier = existsSync(to) ? readFileSync(to, "utf8") : "";
    if (earlier.trim() !== "" && !earlier.includes(CARD_MARK))
      throw new FaithSteerError(`--to: ${to} exists, and is not a card that FaithSteer wrote. Give another name.`);
    const card = await readCard(args.run, flags);
    await writeWhole(to, renderCard(card));
    const lines = [`Wrote ${to}.`, ...describeStanding(card)];
    print({ json: { file: to, ...card }, text: lines.join("\n") }, flags);
  }
}

async function readCard(path: string, choice: RowChoice): Promise<Card> {
  if (!isExport(path)) {
    const shipment = await openShipment(path, choice);
    return cardOf(shipment, await licenceOf(judgedModel(shipment).model));
  }
  if (choice.method ?? choice.task)
    throw new FaithSteerError("--method and --task are for a run. An export has one row.");
  const reporter = new Reporter();
  return readExport(path, reporter.onModelProgress).finally(() => reporter.close());
}
