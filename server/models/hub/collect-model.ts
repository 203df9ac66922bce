import { existsSync } from "node:fs";
import { join } from "node:path";
import { StartupError } from "../../startup-error.js";
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, readAdapterConfig } from "../adapter/adapter-config.js";
import type { Adapter } from "../adapter/read-adapter.js";
import { readBlueprint } from "../convert/blueprint.js";
import { planConversion } from "../convert/plan-conversion.js";
import {
  listTensors,
  parseTensors,
  SHARD_INDEX,
  SINGLE_FILE,
  type StoredTensor,
  weightFiles,
} from "../convert/safetensors.js";
import { chooseModel, ggufChoices, ggufParts, type ModelFiles, TOKENIZER_FILES } from "../model-files.js";
import type { HubReference } from "../reference.js";
import { checkSteerableCheckpoint, checkSteerableGguf, GGUF_START_BYTES } from "../unsteerable.js";

/** One commit of a repository, on the Hub or only in the cache. */
export interface Snapshot {
  commit: string;
  folder: string;
  names: string[];
  /** Makes sure that a file is in `folder`. */
  obtain(name: string): Promise<void>;
  /** Reads the size and first bytes of a file that is not in `folder`, without downloading all of it. */
  peek(name: string): Promise<{ size: number; readStart(count: number): Promise<Buffer> }>;
}

export interface Purpose {
  /** May refuse before a GGUF is downloaded. */
  beforeGguf(): void;
  /** The adapter for which this model is the base. */
  adapter?: Adapter;
}

/** Obtains the files that the model needs, and no others. An unusable model is refused before its weights are fetched. */
export async function collectModel(
  { repo, revision, file }: HubReference,
  snapshot: Snapshot,
  purpose: Purpose,
): Promise<ModelFiles> {
  const { commit, folder, names, obtain } = snapshot;
  const place = revision === "main" ? repo : `${repo}@${revision}`;
  if (file && !(file.endsWith(".gguf") && names.includes(file))) {
    const choices = ggufChoices(names).map((choice) => `\n  ${place}:${choice}`);
    throw new StartupError(`${place} has no GGUF file ${file}. It has${choices.join("") || " none."}`);
  }
  const choice = file ? { gguf: file } : chooseModel(place, ":", names);
  if (choice === "checkpoint") {
    await collectCheckpoint(snapshot, purpose.adapter);
    return { name: repo, revision: commit, checkpointFolder: folder };
  }
  if (choice === "adapter") {
    await obtain(ADAPTER_CONFIG);
    await readAdapterConfig(folder);
    await obtainTokenizer(snapshot);
    await obtain(ADAPTER_WEIGHTS);
    return { name: repo, revision: commit, adapterFolder: folder };
  }
  purpose.beforeGguf();
  const parts = ggufParts(choice.gguf);
  if (!existsSync(join(folder, parts[0]))) {
    checkSteerableGguf(await (await snapshot.peek(parts[0])).readStart(GGUF_START_BYTES));
  }
  for (const part of parts) await obtain(part);
  return { name: `${repo}:${parts[0]}`, revision: commit, ggufParts: parts.map((part) => join(folder, part)) };
}

async function collectCheckpoint(snapshot: Snapshot, adapter?: Adapter): Promise<void> {
  const { folder, names, obtain } = snapshot;
  await obtain("config.json");
  await checkSteerableCheckpoint(folder);
  await readBlueprint(folder);
  await obtainTokenizer(snapshot);
  if (!names.includes(SINGLE_FILE)) await obtain(SHARD_INDEX);
  const files = names.includes(SINGLE_FILE) ? [SINGLE_FILE] : await weightFiles(folder);
  if (files.every((name) => existsSync(join(folder, name)))) return;
  const tensors: StoredTensor[][] = [];
  for (const name of files) tensors.push(await tensorsIn(snapshot, name));
  await planConversion(folder, tensors.flat(), adapter);
  for (const name of files) await obtain(name);
}

/** This runs before the weights are fetched, so that a snapshot with weights always has its chat template. */
async function obtainTokenizer({ names, obtain }: Snapshot): Promise<void> {
  for (const name of TOKENIZER_FILES) if (names.includes(name)) await obtain(name);
}

async function tensorsIn({ folder, peek }: Snapshot, name: string): Promise<StoredTensor[]> {
  if (existsSync(join(folder, name))) return listTensors(join(folder, name));
  const { size, readStart } = await peek(name);
  return parseTensors(name, size, readStart);
}
