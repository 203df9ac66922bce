import { join } from "node:path";
import { Flags } from "@oclif/core";
import { FaithSteerError, quoted, writeWhole } from "../../../client/entry/base.js";
import { cardOf, describeStanding, hookFiles, openShipment } from "../../../client/entry/ship.js";
import { licenceOf } from "../../../server/bake/licence.js";
import { BaseCommand } from "../../base-command.js";
import { typedCommand } from "../../flag-values.js";
import { studyFlags } from "../../flags.js";
import { hashExportedFolder, isGgufName, placeWhole, requireReplaceable, sealFolder } from "../../ship/exported.js";
import { judgedModel, rowFlags, runArg } from "../../ship/judged-model.js";
import { print } from "../../terminal/print.js";

const HOW = "steering.py applies it to the base model in Transformers, from the tensors in steering.safetensors.";

export default class ExportHook extends BaseCommand {
  static override summary = "Write any judged intervention as safetensors, with a Python hook for Transformers.";
  static override description =
    "It is for what cannot be baked: response positions, conditions, low-rank edits and any family.";
  static override examples = ["<%= config.bin %> export hook runs/mine --to steered"];
  static override args = { run: runArg };
  static override flags = {
    to: Flags.string({ summary: "The folder to write.", helpValue: "FOLDER", required: true }),
    ...rowFlags,
    json: studyFlags.json,
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(ExportHook);
    const { to } = flags;
    if (isGgufName(to) || /\.(py|safetensors)$/i.test(to) || to.trim() === "")
      throw new FaithSteerError(`--to: must be a folder, got ${quoted(to)}`);
    const shipment = await openShipment(args.run, flags);
    await requireReplaceable(to);
    const bare = cardOf(shipment, await licenceOf(judgedModel(shipment).model), typedCommand());
    const card = await placeWhole(to, async (draft) => {
      for (const [name, content] of Object.entries(hookFiles(shipment.intervention, shipment.record.model)))
        await writeWhole(join(draft, name), content);
      const whole = { ...bare, exported: { how: HOW, hashes: await hashExportedFolder(draft, () => {}), proofs: [] } };
      await sealFolder(draft, whole);
      return whole;
    });
    const lines = [
      `Wrote ${to}.`,
      HOW,
      "",
      ...describeStanding(card),
      "",
      `With ${to} on Python's path, and ${card.model.model} loaded:`,
      "  from steering import steering",
      '  with steering(model, tokenizer, [[{"role": "user", "content": "Hello"}]]) as inputs:',
      "      output = model.generate(**inputs, max_new_tokens=64)",
    ];
    print({ json: { file: to, ...card }, text: lines.join("\n") }, flags);
  }
}
