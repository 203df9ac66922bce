import { extname } from "node:path";
import { Args, Flags } from "@oclif/core";
import { FaithSteerError, printable, quoted, requireNotInput } from "../../../client/entry/base.js";
import { layerLabel, loadVector, saveControlVector, saveVector } from "../../../client/entry/model.js";
import { BaseCommand } from "../../base-command.js";
import { parseNumber, shellWord } from "../../flag-values.js";
import { studyFlags } from "../../flags.js";
import { print } from "../../terminal/print.js";
import { choiceFlags } from "../../vector-flags.js";
import { choiceFrom } from "../../vector-inputs.js";

export default class ExportVector extends BaseCommand {
  static override summary = "Write a vector as safetensors, or as a control vector with its llama.cpp flags.";
  static override examples = [
    "<%= config.bin %> export vector runs/mine/vectors/uncertainty/caa.safetensors --to caa.gguf",
  ];
  static override args = { vector: Args.string({ description: "Any file that --vector takes.", required: true }) };
  static override flags = {
    to: Flags.string({ summary: "A .gguf or .safetensors file.", helpValue: "FILE", required: true }),
    alpha: Flags.string({ summary: "The strength. Default: the vector's α*.", helpValue: "A" }),
    ...choiceFlags,
    json: studyFlags.json,
  };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(ExportVector);
    const { to: file } = flags;
    const format = extname(file).toLowerCase();
    if (format !== ".gguf" && format !== ".safetensors") {
      throw new FaithSteerError(`--to: must end in .gguf or .safetensors, got ${quoted(file)}`);
    }
    requireNotInput("--to", [file], [args.vector]);

    const loaded = await loadVector(args.vector, choiceFrom(flags));
    const alpha = flags.alpha === undefined ? loaded.alpha : parseNumber("--alpha", flags.alpha);
    // The stored positions say where the stored α was judged, and nothing of another.
    const vector = { ...loaded, alpha, positions: alpha === loaded.alpha ? loaded.positions : undefined };
    const llamaCpp = format === ".gguf" ? await saveControlVector(file, vector) : undefined;
    if (!llamaCpp) await saveVector(file, vector);

    for (const warning of [vector.origin?.conversion ?? [], llamaCpp?.warnings ?? []].flat())
      this.logToStderr(`Warning: ${printable(warning)}`);
    const lines = [`Wrote ${file}: layer ${layerLabel(vector)}, ${alpha === undefined ? "no α" : `α ${alpha}`}.`];
    if (llamaCpp) lines.push("The closest flags for llama.cpp:", `  ${llamaCpp.flags.map(shellWord).join(" ")}`);
    print(
      { json: { file, layer: vector.layer, layers: vector.layers, alpha, llamaCpp }, text: lines.join("\n") },
      flags,
    );
  }
}
