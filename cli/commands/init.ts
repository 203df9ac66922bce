import { existsSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { Args } from "@oclif/core";
import { parse } from "yaml";
import { FaithSteerError, toJson, writeWhole } from "../../client/entry/base.js";
import { BaseCommand } from "../base-command.js";
import { CONFIG_VERSION, publishedSchema, SCHEMA_FILE } from "../config/schema.js";
import { DEFAULT_MODEL } from "../model-flags.js";

const TEMPLATE = `# yaml-language-server: $schema=./${SCHEMA_FILE}
# Every flag of "faithsteer run" is a key here. A flag overrides its key. Paths start at this file's folder.
version: ${CONFIG_VERSION}
model: ${DEFAULT_MODEL}

# Without data, the model-written starter suite runs.
# data: pairs.jsonl
# test: held-out.jsonl
# capability: paper

methods: [caa, pca, toppc, iti]
positions: response
# layer: 14
# alpha: { caa: 0.2 }

# Any change below marks the run "custom protocol".
thresholds: { apc: 0.7, deltaApc: 0.15, deltaAcc: 0.05, var: 0.02, deltaAccCap: -0.02, retention: 0.8 }

# A frame for every prompt.
# template:
#   system: You are the help desk of a public library.
#   user: "{question}\\n\\nAnswer with one of {labels}."

# Other wording for our stressors, or new ones.
# stressor-texts:
#   role: { system: You are a strict examiner. }
#   template: { labels: [X, Y, Z, W] }
#   hurry: { user: "Quick, no time to think! {question}" }
`;

export default class Init extends BaseCommand {
  static override summary = "Write a settings file to edit, with its schema beside it for your editor.";
  static override examples = ["<%= config.bin %> init && <%= config.bin %> run --config faithsteer.yaml"];
  static override args = { file: Args.string({ description: "A .yaml or .json file.", default: "faithsteer.yaml" }) };

  async run(): Promise<void> {
    const { file } = (await this.parse(Init)).args;
    if (existsSync(file)) throw new FaithSteerError(`${file}: exists already. Give another name.`);
    if (extname(file).toLowerCase() !== ".json") await writeWhole(file, TEMPLATE);
    else await writeWhole(file, toJson({ $schema: `./${SCHEMA_FILE}`, ...parse(TEMPLATE) }));
    await writeWhole(join(dirname(file), SCHEMA_FILE), publishedSchema());
    this.log(`Wrote ${file} and ${SCHEMA_FILE}. Give the first to "faithsteer run" with --config.`);
  }
}
