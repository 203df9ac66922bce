import { join } from "node:path";
import { stringify } from "yaml";
import { RELEASE } from "../../client/release.js";
import { writeWhole } from "../../client/store/write-whole.js";
import type { RunFlags } from "../flags.js";
import { readerOptions } from "../reader-flags.js";
import { settingsFrom } from "../study-inputs.js";
import { movePath } from "./paths.js";
import { CONFIG_FLAGS, CONFIG_VERSION } from "./schema.js";

/** Leaves in a run's folder the settings that repeat it. */
export function writeConfig(folder: string, flags: RunFlags): Promise<void> {
  const { alpha, thresholds, template, stressorTexts } = settingsFrom(flags);
  const { columns, answerBase } = readerOptions(flags);
  const moved = (name: string, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((part) => moved(name, part));
    return typeof value === "string" ? movePath(name, value, ".", folder) : value;
  };
  const given = Object.entries(flags).filter(([name]) => name in CONFIG_FLAGS && name !== "out");
  const config = {
    version: CONFIG_VERSION,
    ...Object.fromEntries(given.map(([name, value]) => [name, moved(name, value)])),
    ...{ alpha, thresholds, columns, "answer-base": answerBase, template, "stressor-texts": stressorTexts },
  };
  const heading = `# Written by FaithSteer ${RELEASE}. To repeat the run: faithsteer run --config THIS_FILE\n`;
  return writeWhole(join(folder, "config.yaml"), heading + stringify(config));
}
