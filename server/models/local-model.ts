import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, join, resolve, sep } from "node:path";
import { StartupError } from "../startup-error.js";
import { weightFiles } from "./convert/safetensors.js";
import { chooseModel, ggufParts, type ModelFiles } from "./model-files.js";
import { readBytes } from "./read-bytes.js";
import { checkSteerableCheckpoint, checkSteerableGguf, GGUF_START_BYTES } from "./unsteerable.js";

/** Finds the model that a path names: a GGUF file, or a folder with a checkpoint, an adapter or one GGUF. */
export async function findLocalModel(reference: string): Promise<ModelFiles> {
  const path = resolve(reference);
  if (!reference || !existsSync(path)) {
    throw new StartupError(
      `There is no file or folder "${reference}" (looked at ${path}). ` +
        "A model is a folder, a GGUF file or a Hub id of the form owner/name.",
    );
  }
  if (!(await stat(path)).isDirectory()) return findGguf(path);
  const choice = chooseModel(path, sep, await readdir(path));
  if (choice === "adapter") return { name: basename(path), revision: "", adapterFolder: path };
  if (choice !== "checkpoint") return findGguf(join(path, choice.gguf));
  await checkSteerableCheckpoint(path);
  checkPresent((await weightFiles(path)).map((name) => join(path, name)));
  return { name: basename(path), revision: "", checkpointFolder: path };
}

async function findGguf(path: string): Promise<ModelFiles> {
  const parts = ggufParts(path);
  checkPresent(parts);
  const start = await readBytes(parts[0], 0, GGUF_START_BYTES);
  if (start.toString("latin1", 0, 4) !== "GGUF") {
    throw new StartupError(`${path} is not a GGUF file. For a safetensors checkpoint, give its folder.`);
  }
  checkSteerableGguf(start);
  return { name: basename(parts[0]), revision: "", ggufParts: parts };
}

function checkPresent(parts: string[]): void {
  const missing = parts.find((part) => !existsSync(part));
  if (missing) throw new StartupError(`${missing} is missing, and holds weights of this model. Download it again.`);
}
