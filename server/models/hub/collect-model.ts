import { join } from "node:path";
import { StartupError } from "../../startup-error.js";
import { readBlueprint } from "../convert/blueprint.js";
import { SHARD_INDEX, SINGLE_FILE, weightFiles } from "../convert/safetensors.js";
import { chooseGguf, ggufChoices, ggufParts, type ModelFiles } from "../model-files.js";
import type { HubReference } from "../reference.js";

const TOKENIZER_FILES = [
  "tokenizer.json",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "chat_template.jinja",
  "chat_template.json",
  "generation_config.json",
];

/** One commit of a repository, on the Hub or only in the cache. */
export interface Snapshot {
  commit: string;
  folder: string;
  names: string[];
  /** Makes sure that a file is in `folder`. */
  obtain(name: string): Promise<void>;
}

/** Obtains the files that the model needs, and no others. `beforeGguf` may refuse before a GGUF is downloaded. */
export async function collectModel(
  { repo, revision, file }: HubReference,
  { commit, folder, names, obtain }: Snapshot,
  beforeGguf: () => void,
): Promise<ModelFiles> {
  const place = revision === "main" ? repo : `${repo}@${revision}`;
  if (file && !(file.endsWith(".gguf") && names.includes(file))) {
    const choices = ggufChoices(names).map((choice) => `\n  ${place}:${choice}`);
    throw new StartupError(`${place} has no GGUF file ${file}. It has${choices.join("") || " none."}`);
  }
  const gguf = file ?? chooseGguf(place, ":", names);
  if (gguf) {
    beforeGguf();
    const parts = ggufParts(gguf);
    for (const part of parts) await obtain(part);
    return { name: `${repo}:${parts[0]}`, revision: commit, ggufParts: parts.map((part) => join(folder, part)) };
  }
  await obtain("config.json");
  // Refuses an unsupported model before its weights are downloaded.
  await readBlueprint(folder);
  // The weights come last, so a snapshot that has them also has its chat template.
  for (const name of TOKENIZER_FILES) if (names.includes(name)) await obtain(name);
  await obtain(names.includes(SINGLE_FILE) ? SINGLE_FILE : SHARD_INDEX);
  for (const name of await weightFiles(folder)) await obtain(name);
  return { name: repo, revision: commit, checkpointFolder: folder };
}
