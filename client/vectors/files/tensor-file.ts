import { hash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { FaithSteerError } from "../../base/errors.js";
import { sum } from "../../base/numbers.js";
import type { Origin } from "../steering-vector.js";
import { type Archive, withArchive, ZIP_MAGIC } from "./archive.js";
import { readControlVector } from "./gguf.js";
import { readNpy } from "./npy.js";
import { listTensors } from "./safetensors.js";
import { readSvec } from "./svec.js";
import type { StoredTensor } from "./tensor.js";
import { describeTorch, findPickle, RESAVE_HINT } from "./torch.js";

export interface TensorFile extends Origin {
  tensors: StoredTensor[];
  metadata?: Record<string, string>;
}

// A direction for each of 128 blocks of width 16,384 takes 16 MiB in float64. A larger file is a model, given by mistake.
const MOST_BYTES = 128 << 20;
const OLD_TORCH_MAGIC = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46";

/** Opens a file of tensors. The format is told from its first bytes, whatever its name. */
export async function openTensorFile(file: string): Promise<TensorFile> {
  const unreadable = (error: Error): never => {
    throw new FaithSteerError(`${file}: cannot be read (${error.message})`);
  };
  const status = await stat(file).catch(unreadable);
  if (!status.isFile()) throw new FaithSteerError(`${file}: must be a file. A method's folder takes --method-folder.`);
  requireSmall(file, status.size);
  const bytes = await readFile(file).catch(unreadable);
  return { file, sha256: hash("sha256", bytes), ...(await readAny(file, bytes)) };
}

async function readAny(file: string, bytes: Buffer): Promise<Omit<TensorFile, "file" | "sha256">> {
  const start = bytes.toString("latin1", 0, 9);
  if (start.startsWith("GGUF")) return { format: "gguf", ...(await readControlVector(file, bytes)) };
  if (start.startsWith("\x93NUMPY")) return { format: "npy", tensors: [readNpy(file, bytes)] };
  if (start.startsWith(ZIP_MAGIC)) return withArchive(file, (archive) => readArchive(file, archive));
  if (start[8] === "{") return { format: "safetensors", ...(await listTensors(file, bytes)) };
  if (/^(\xef\xbb\xbf)?\s*\{/.test(start)) return { format: "svec", ...readSvec(file, bytes) };
  if (start.startsWith(OLD_TORCH_MAGIC)) {
    throw new FaithSteerError(`${file}: is in the format that PyTorch wrote before version 1.6. ${RESAVE_HINT}`);
  }
  throw new FaithSteerError(`${file}: not a safetensors file, a GGUF control vector, or from numpy.save or torch.save`);
}

async function readArchive(file: string, archive: Archive): Promise<Pick<TensorFile, "format" | "tensors">> {
  requireSmall(file, sum([...archive.sizes.values()]));
  const entries = new Map<string, Buffer>();
  for (const name of archive.sizes.keys()) entries.set(name, await archive.read(name));
  const pickle = findPickle(archive);
  if (pickle) {
    const tensors = (await describeTorch(file, archive, pickle)).map(({ entry, offset, ...tensor }) => {
      return { ...tensor, bytes: (entries.get(entry) as Buffer).subarray(offset) };
    });
    return { format: "pt", tensors };
  }
  const arrays = [...entries].filter(([name]) => name.endsWith(".npy"));
  return { format: "npz", tensors: arrays.map(([name, array]) => readNpy(file, array, name.slice(0, -4))) };
}

function requireSmall(file: string, size: number): void {
  if (size <= MOST_BYTES) return;
  throw new FaithSteerError(`${file}: a vector file must hold at most ${MOST_BYTES} bytes, got ${size}`);
}
