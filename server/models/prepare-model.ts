import { StartupError } from "../startup-error.js";
import { ADAPTER_CONFIG } from "./adapter/adapter-config.js";
import { tokenizerFolder } from "./adapter/adapter-tokenizer.js";
import { readAdapter } from "./adapter/read-adapter.js";
import type { Speeds } from "./convert/choose-precision.js";
import { convertCheckpoint } from "./convert/convert-checkpoint.js";
import type { Precision } from "./convert/number-formats.js";
import { digestOf, fileDigests } from "./digest.js";
import { fetchHubModel } from "./hub/fetch-hub-model.js";
import { findLocalModel } from "./local-model.js";
import type { ModelProgress, OnProgress } from "./progress.js";
import { parseBaseReference, parseHubReference } from "./reference.js";

export type { ModelProgress, Precision };

export interface PreparedModel {
  /** The Hub id, or the base name of a path. Clients see it, so it is never a full local path. */
  name: string;
  /** The Hub commit, or "". */
  revision: string;
  ggufPath: string;
  /** Depends on the weights, their config, any adapter and the precision, not on where they are. */
  weightsDigest: string;
  /** Where the tokenizer's files are, for a converted model. */
  checkpointFolder?: string;
  /** An adapter was merged into the weights, so they are not those of `checkpointFolder`. */
  isMerged?: boolean;
}

interface PrepareOptions extends Speeds {
  /** By default, `choosePrecision` decides. */
  precision?: Precision;
  onProgress?: OnProgress;
}

/** Takes a Hub id, a folder or a GGUF file to a GGUF on this disk, downloading and converting at most once. */
export async function prepareModel(reference: string, options: PrepareOptions): Promise<PreparedModel> {
  try {
    return await prepare(reference, options);
  } catch (error) {
    // A full disk or a read-only folder is something that the user can fix, so it gets a message and no stack trace.
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new StartupError(
      `Cannot prepare ${reference}: ${error.message}. ` +
        "Downloads go under HF_HOME and converted models under FAITHSTEER_CACHE: both need room and write access.",
      { cause: error },
    );
  }
}

async function prepare(reference: string, options: PrepareOptions): Promise<PreparedModel> {
  const { precision, onProgress = () => {} } = options;
  const beforeGguf = (): void => {
    if (!precision) return;
    throw new StartupError(
      `--precision ${precision} is for safetensors checkpoints, but ${reference} is a GGUF, which runs as it is. ` +
        "Leave the flag out.",
    );
  };
  const hub = parseHubReference(reference);
  const files = hub ? await fetchHubModel(hub, { beforeGguf, onProgress }) : await findLocalModel(reference);
  const { name, revision } = files;
  if ("checkpointFolder" in files) {
    return { ...files, ...(await convertCheckpoint(files.checkpointFolder, options, onProgress)) };
  }
  if ("adapterFolder" in files) {
    return { name, revision, ...(await mergeAdapter(name, files.adapterFolder, { ...options, onProgress })) };
  }
  beforeGguf();
  const weightsDigest = digestOf(await fileDigests(files.ggufParts, onProgress));
  return { name, revision, ggufPath: files.ggufParts[0], weightsDigest };
}

async function mergeAdapter(
  name: string,
  folder: string,
  options: PrepareOptions & { onProgress: OnProgress },
): Promise<Omit<PreparedModel, "name" | "revision">> {
  const { onProgress } = options;
  const adapter = await readAdapter(folder);
  const { base_model_name_or_path: base, revision } = adapter.config;
  const notCheckpoint = (): never => {
    throw new StartupError("That must be a whole model in safetensors, not a GGUF or another adapter.");
  };
  try {
    const hub = parseBaseReference(base, revision || "main");
    const files = hub
      ? await fetchHubModel(hub, { beforeGguf: notCheckpoint, adapter, onProgress })
      : await findLocalModel(base);
    if (!("checkpointFolder" in files)) return notCheckpoint();
    const converted = await convertCheckpoint(files.checkpointFolder, { ...options, adapter }, onProgress);
    return { ...converted, isMerged: true, checkpointFolder: await tokenizerFolder(files.checkpointFolder, folder) };
  } catch (error) {
    if (!(error instanceof StartupError)) throw error;
    throw new StartupError(
      `${name} is an adapter of ${base}. ${error.message}\nTo use another base, such as the original of a quantised ` +
        `one, give a copy of the adapter's folder with that base_model_name_or_path in its ${ADAPTER_CONFIG}.`,
    );
  }
}
