import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { Args, Flags } from "@oclif/core";
import { CONFIG_FILE } from "../../client/entry/report.js";
import type { Shipment } from "../../client/entry/ship.js";
import { movePath } from "../config/paths.js";
import { readConfig } from "../config/read-config.js";
import { CHANGED_CONFIG_FILE, pinnedName } from "../config/write-config.js";
import { engineFlags, type ModelFlags } from "../model-flags.js";

export const runArg = Args.string({ description: "A run folder.", required: true });

export const rowFlags = {
  method: Flags.string({ summary: "The row to take. Default: the best one that steers.", helpValue: "NAME" }),
  task: Flags.string({ summary: "Its task, if the run has several.", helpValue: "NAME" }),
};

/** The settings file of the run's last command. A run that was made through the library has none. */
export function configFileOf(folder: string): string | undefined {
  const files = [CHANGED_CONFIG_FILE, CONFIG_FILE].map((name) => join(folder, name)).filter(existsSync);
  return files.sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs)[0];
}

/** The flags that start the run's model on this machine, even if the run used a server. */
export function judgedModel({ folder, record }: Shipment, typed: ModelFlags = {}): ModelFlags & { model: string } {
  const file = configFileOf(folder);
  const config = (file ? readConfig(file) : {}) as ModelFlags;
  const model = typed.model ?? (config.model ? movePath("model", config.model, folder, ".") : pinnedName(record.model));
  const isGguf = /\.gguf$/i.test(record.model.model);
  return {
    model,
    precision: isGguf
      ? undefined
      : (engineFlags.precision.options?.find((known) => known === record.model.precision) as ModelFlags["precision"]),
    context: config.context,
    threads: typed.threads ?? config.threads,
    device: typed.device,
  };
}
