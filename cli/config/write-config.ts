import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "yaml";
import { isSameFile, RELEASE } from "../../client/entry/base.js";
import type { ModelInfo } from "../../client/entry/model.js";
import type { RunRecord, Verdict } from "../../client/entry/report.js";
import { CONFIG_FILE, CONFIG_HEADING, judgedFile } from "../../client/entry/report.js";
import type { Invocation } from "../../client/entry/study.js";
import { typedCommand } from "../flag-values.js";
import type { RunFlags } from "../flags.js";
import { engineFlags } from "../model-flags.js";
import { readerOptions } from "../reader-flags.js";
import { settingsFrom } from "../study-inputs.js";
import { nextStep } from "../terminal/next-steps.js";
import { movePath } from "./paths.js";
import { checkConfig, readConfig } from "./read-config.js";
import { CONFIG_FLAGS, CONFIG_VERSION } from "./schema.js";

export const CHANGED_CONFIG_FILE = "config.changed.yaml";

/** A Hub model's name with its commit, which comes before the name of a GGUF file. */
export function pinnedName({ model, revision }: Pick<ModelInfo, "model" | "revision">): string {
  return revision ? model.replace(/:|$/, `@${revision}$&`) : model;
}

/** The command, and the settings file that repeats it, for a run's folder. */
export function invocationOf(flags: RunFlags, folder: string, served: ModelInfo): Invocation {
  const command = typedCommand();
  const heading = `${CONFIG_HEADING} ${RELEASE}. To repeat the run: faithsteer ${process.argv[2] === "explore" ? "explore" : "run"} --config THIS_FILE\n`;
  const values = configOf(flags, folder, served);
  const text = heading + stringify(values);
  const isInput = flags.config !== undefined && isSameFile(flags.config, join(folder, CONFIG_FILE));
  const isSame = isInput && isDeepStrictEqual(readConfig(flags.config as string), checkConfig(parse(text)));
  const name = isInput && !isSame ? CHANGED_CONFIG_FILE : CONFIG_FILE;
  const nextFor = (record: RunRecord): string | undefined => {
    const vectorOf = (row: Verdict): string | undefined => {
      const file = judgedFile(record, row);
      return file && join(folder, file);
    };
    return nextStep({ record, folder, config: { path: join(folder, name), values }, vectorOf });
  };
  return { command, files: isSame ? {} : { [name]: text }, keeps: isInput ? CONFIG_FILE : undefined, nextFor };
}

function configOf(flags: RunFlags, folder: string, { model, revision, precision }: ModelInfo): Record<string, unknown> {
  const { template, stressorTexts } = settingsFrom(flags);
  const { columns, answerBase } = readerOptions(flags);
  const moved = (name: string, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((part) => moved(name, part));
    return typeof value === "string" ? movePath(name, value, ".", folder) : value;
  };
  const given = Object.entries(flags).filter(([name]) => name in CONFIG_FLAGS && name !== "out");
  return {
    version: CONFIG_VERSION,
    ...Object.fromEntries(given.map(([name, value]) => [name, moved(name, value)])),
    // By the time that the run is repeated, the Hub may have a newer commit, and another CPU would choose another precision.
    ...((revision || flags.server !== undefined) && { model: pinnedName({ model, revision }) }),
    precision: /gguf/i.test(`${flags.model} ${model}`)
      ? undefined
      : engineFlags.precision.options?.find((known) => known === precision),
    ...{ columns, "answer-base": answerBase, template, "stressor-texts": stressorTexts },
  };
}
