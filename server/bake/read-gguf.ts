import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { digestOf } from "../models/digest.js";
import { ggufParts } from "../models/model-files.js";
import type { OnProgress } from "../models/progress.js";
import { StartupError } from "../startup-error.js";
import { counting, storedTensor, type Tensor } from "./tensors.js";

export interface Gguf {
  metadata: Record<string, unknown>;
  /** The keys whose values are stored as floats. */
  floatKeys: string[];
  tensors: Tensor[];
}

/** Reads the headers of a GGUF and of its further parts, if it is split. */
export async function readGguf(path: string): Promise<Gguf> {
  // The library's large tables would slow the start of every command.
  const { gguf, GGUFValueType } = await import("@huggingface/gguf");
  const parts = await Promise.all(
    ggufParts(resolve(path)).map(async (part) => {
      const parsed = await gguf(part, { allowLocalFile: true, typedMetadata: true }).catch((error: Error) => {
        throw new StartupError(`${path} cannot be read as a GGUF file (${error.message}).`);
      });
      const tensors = parsed.tensorInfos.map(({ name, shape, dtype, offset }) => {
        const about = { name, role: name, shape: shape.map(Number).reverse(), type: dtype };
        return storedTensor(about, part, Number(parsed.tensorDataOffset + offset));
      });
      return { ...parsed, tensors };
    }),
  );
  const [{ metadata, typedMetadata }] = parts;
  const floatKeys = Object.entries(typedMetadata).flatMap(([key, entry]) =>
    entry?.type === GGUFValueType.FLOAT32 ? key : [],
  );
  return { metadata: { ...metadata }, floatKeys, tensors: parts.flatMap(({ tensors }) => tensors) };
}

/** Hashes what decides the model's answers. Descriptions, such as its name and our card, are left out. */
export async function hashGguf({ metadata, tensors }: Gguf, onProgress: OnProgress): Promise<Record<string, string>> {
  const onBytes = counting("Hashing the weights", tensors, onProgress);
  const hash = createHash("sha256");
  for (const tensor of tensors.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    hash.update(JSON.stringify([tensor.name, tensor.type, tensor.shape]));
    for await (const chunk of tensor.read()) {
      hash.update(chunk);
      onBytes(chunk.length);
    }
  }
  const prefixes = ["tokenizer", metadata["general.architecture"]];
  const keys = Object.keys(metadata).filter((key) => prefixes.includes(key.split(".")[0]));
  const settings = digestOf(keys.sort().map((key) => [key, [metadata[key]].flat().map(String)]));
  return { weights: hash.digest("hex"), "tokenizer and settings": settings };
}
