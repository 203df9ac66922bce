import { existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import { StartupError } from "../../startup-error.js";
import { readBytes } from "../read-bytes.js";
import { parseJson, readJson } from "../read-json.js";

export const SINGLE_FILE = "model.safetensors";
export const SHARD_INDEX = "model.safetensors.index.json";
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

export interface StoredTensor {
  name: string;
  dtype: string;
  shape: number[];
  path: string;
  /** Of its data, from the start of the file. */
  offset: number;
  bytes: number;
}

const size = z.int().nonnegative();
const indexSchema = z.object({ weight_map: z.record(z.string(), z.string().regex(/^[^\\/]+\.safetensors$/)) });
const headerSchema = z
  .object({ __metadata__: z.unknown().optional() })
  .catchall(z.object({ dtype: z.string(), shape: z.array(size), data_offsets: z.tuple([size, size]) }));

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
  const headerBytes = fileBytes < 8 ? 0 : Number((await readStart(8)).readBigUInt64LE());
  const dataStart = 8 + headerBytes;
  if (headerBytes > MAX_HEADER_BYTES || dataStart > fileBytes) {
    throw new StartupError(`${path} is not a safetensors file. If it came from git clone, run git lfs pull.`);
  }
  const json = (await readStart(dataStart)).toString("utf8", 8);
  const { __metadata__, ...header } = parseJson(`The header of ${basename(path)}`, headerSchema, json);
  return Object.entries(header).map(([name, { dtype, shape, data_offsets }]) => {
    const [from, to] = data_offsets.map((offset) => dataStart + offset);
    if (to > fileBytes) {
      throw new StartupError(
        `${path} is cut short: ${name} ends at byte ${to}, but the file has ${fileBytes}. Download it again.`,
      );
    }
    return { name, dtype, shape, path, offset: from, bytes: to - from };
  });
}
