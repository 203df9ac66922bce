import { readdir } from "node:fs/promises";
import { join, parse } from "node:path";
import { FaithSteerError } from "../base/errors.js";
import { FEW_SHOT_DRAWS, WHOLE_DRAW } from "./draws.js";
import { readDirection } from "./files/pick-directions.js";
import { openTensorFile } from "./files/tensor-file.js";
import { type Manifest, type ManifestEntry, readManifest } from "./manifest.js";
import type { Origin } from "./steering-vector.js";

/** A method that was run elsewhere, on an export: a vector for each task and draw. */
export interface MethodFolder {
  readonly path: string;
  /** @internal */
  manifest: Omit<Manifest, "tasks">;
  /** @internal */
  entries: FolderEntry[];
}

/** @internal */
export interface FolderEntry extends ManifestEntry {
  /** By draw. Those that a run needs are required when it is designed. */
  vectors: Record<string, { values: Float32Array; origin: Origin }>;
}

const DRAW_NAMES = [WHOLE_DRAW, ...FEW_SHOT_DRAWS.map(({ name }) => name)];
const EXTENSIONS = [".safetensors", ".npy", ".pt", ".pth"];

/** Reads a folder with a copy of the export's `export.json`, and a file `TASK/DRAW.safetensors`, `.npy` or `.pt`. */
export async function loadMethod(path: string): Promise<MethodFolder> {
  const { tasks, ...manifest } = await readManifest(path);
  const entries: FolderEntry[] = [];
  for (const entry of tasks)
    entries.push({ ...entry, vectors: await readDraws(join(path, entry.folder), manifest.width) });
  return { path, manifest, entries };
}

async function readDraws(folder: string, width: number): Promise<FolderEntry["vectors"]> {
  const files = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") return [];
    throw error;
  });
  const vectors: FolderEntry["vectors"] = {};
  for (const { name, ext, base } of files.map((file) => parse(file))) {
    if (!DRAW_NAMES.includes(name) || !EXTENSIONS.includes(ext)) continue;
    const { file, sha256, format, tensors } = await openTensorFile(join(folder, base));
    const fail = (problem: string): never => {
      throw new FaithSteerError(`${file}: ${problem}`);
    };
    if (vectors[name]) fail(`a draw must have 1 file, got ${vectors[name].origin.file} too`);
    if (tensors.length !== 1) fail(`must hold 1 tensor, got ${tensors.length}`);
    const [tensor] = tensors;
    if (tensor.shape.filter((size) => size !== 1).join() !== `${width}`) {
      fail(`the shape must be [${width}], the model's width, got [${tensor.shape.join(", ")}]`);
    }
    vectors[name] = { values: readDirection(file, tensor), origin: { file, sha256, format } };
  }
  return vectors;
}
