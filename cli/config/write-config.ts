import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "yaml";
import { isSameFile, RELEASE } from "../../client/entry/base.js";
import type { ModelInfo } from "../../client/entry/model.js";
import { CONFIG_FILE, CONFIG_HEADING } from "../../client/entry/report.js";
import type { Invocation } from "../../client/entry/study.js";
import { shellWord } from "../flag-values.js";
import type { RunFlags } from "../flags.js";
import { engineFlags } from "../model-flags.js";
import { readerOptions } from "../reader-flags.js";
import { settingsFrom } from "../study-inputs.js";
import { movePath } from "./paths.js";
import { CONFIG_FLAGS, CONFIG_VERSION } from "./schema.js";

const CHANGED_CONFIG_FILE = "config.changed.yaml";

/** The command, and the settings file that repeats it, for a run's folder. */
export function invocationOf(flags: RunFlags, folder: string, served: ModelInfo): Invocation {
  const command = ["faithsteer", ...process.argv.slice(2)].map(shellWord).join(" ");
  const heading = `${CONFIG_HEADING} ${RELEASE}. To repeat the run: faithsteer ${process.argv[2] === "explore" ? "explore" : "run"} --config THIS_FILE\n`;
  const text = heading + stringify(configOf(flags, folder, served));
  if (flags.config === undefined || !isSameFile(flags.config, join(folder, CONFIG_FILE))) {
    return { command, files: { [CONFIG_FILE]: text } };
  }
  const isSame = isDeepStrictEqual(parse(text), parse(readFileSync(flags.config, "utf8")));
  return { command, files: isSame ? {} : { [CHANGED_CONFIG_FILE]: text }, keeps: CONFIG_FILE };
}

function configOf(flags: RunFlags, folder: string, { model, revision, precision }: ModelInfo): object {
  const { template, stressorTexts } = settingsFrom(flags);
  const { columns, answerBase } = readerOptions(flags);
  const moved = (name: string, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((part) => moved(name, part));
    return typeof value === "string" ? movePath(name, value, ".", folder) : value;
  };
  const given = Object.entries(flags).filter(([name]) => name in CONFIG_FLAGS && name !== "out");
  return {
    version: CONFIG_VERSION,
    // A server may be gone, or have another model, by the time that the run is repeated.
    ...(flags.server !== undefined && {
      model: revision ? `${model}@${revision}` : model,
      precision: engineFlags.precision.options?.find((known) => known === precision),
    }),
    ...Object.fromEntries(given.map(([name, value]) => [name, moved(name, value)])),
    ...{ columns, "answer-base": answerBase, template, "stressor-texts": stressorTexts },
  };
}
