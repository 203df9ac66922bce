import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { readHeader, type TensorPlace } from "../../../proto/safetensors.js";
import { StartupError } from "../../startup-error.js";
import { readBytes } from "../read-bytes.js";
import { readJson } from "../read-json.js";

export const SINGLE_FILE = "model.safetensors";
export const SHARD_INDEX = "model.safetensors.index.json";

export type StoredTensor = TensorPlace & { path: string };

const indexSchema = z.object({ weight_map: z.record(z.string(), z.string().regex(/^[^\\/]+\.safetensors$/)) });

/** The names of the files that hold the weights. As in Transformers, a single file wins over an index. */
export async function weightFiles(folder: string): Promise<string[]> {
  if (existsSync(join(folder, SINGLE_FILE)) || !existsSync(join(folder, SHARD_INDEX))) return [SINGLE_FILE];
  const index = await readJson(join(folder, SHARD_INDEX), indexSchema);
  return [...new Set(Object.values(index.weight_map))].sort();
}

export async function listTensors(path: string): Promise<StoredTensor[]> {
  return parseTensors(path, (await stat(path)).size, (count) => readBytes(path, 0, count));
}

/** `readStart` gives a file's first bytes, from the disk or from the Hub. */
export async function parseTensors(
  path: string,
  fileBytes: number,
  readStart: (count: number) => Promise<Buffer>,
): Promise<StoredTensor[]> {
  const { tensors } = await readHeader(fileBytes, readStart, (problem) => {
    throw new StartupError(`${path} ${problem}`);
  });
  return tensors.map((tensor) => ({ ...tensor, path }));
}
