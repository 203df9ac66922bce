import { existsSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { Args, Flags } from "@oclif/core";
import { FaithSteerError, printable, quoted, requireNotInput } from "../../../client/entry/base.js";
import type { SteeringVector, VectorChoice } from "../../../client/entry/model.js";
import { layerLabel, loadVector, nameAction, saveControlVector, saveVector } from "../../../client/entry/model.js";
import { CONFIG_FILE } from "../../../client/entry/report.js";
import { BaseCommand } from "../../base-command.js";
import { commandLine, parseNumber, shellWord } from "../../flag-values.js";
import type { RunFlags } from "../../flags.js";
import { studyFlags } from "../../flags.js";
import { print } from "../../terminal/print.js";
import { choiceFlags } from "../../vector-flags.js";
import { choiceFrom } from "../../vector-inputs.js";

/** A vector in a run folder is judged again with that run's settings. */
function commandAtAllPositions(
  file: string,
  vector: SteeringVector,
  choice: Pick<RunFlags, keyof VectorChoice>,
): string {
  const config = join(dirname(file), "..", "..", CONFIG_FILE);
  const model = (vector.extraction ?? vector.calibratedOn)?.model;
  const study = existsSync(config)
    ? ["--config", config]
    : [...(model ? ["--model", model] : []), "--data", "YOUR_DATA"];
  const part = (["layer", "layers", "tensor", "row"] as const).flatMap((name) =>
    choice[name] === undefined ? [] : [`--${name}`, `${choice[name]}`],
  );
  return commandLine(["run", ...study, "--vector", file, ...part, "--positions", "all"]);
}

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
    // A control vector can hold nothing but a plain addition, at whatever positions it was judged.
    const isPlain = !nameAction(loaded) && (loaded.when ?? loaded.systemPrompt) === undefined;
    if (format === ".gguf" && loaded.positions === "response" && isPlain) {
      throw new FaithSteerError(
        `${args.vector}: its α is for the response's positions, but llama.cpp steers all positions, so no verdict would cover the file. ` +
          `Judge it that way, and export the vector that the run stores:\n  ${commandAtAllPositions(args.vector, loaded, flags)}`,
      );
    }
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
