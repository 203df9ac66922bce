import { rm } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder } from "../../cache-folder.js";
import { createOnce } from "../create-once.js";
import { digestOf, fileDigests } from "../digest.js";
import type { OnProgress } from "../progress.js";
import { readBlueprint } from "./blueprint.js";
import { type MatchedTensor, matchTensors } from "./match-tensors.js";
import type { Precision } from "./number-formats.js";
import { listTensors, weightFiles } from "./safetensors.js";
import { writeGguf } from "./write-gguf.js";

/** Raise this when the same checkpoint would give other tensor data: it renews cached files and logged scores. */
const CONVERTER_VERSION = 1;

interface PrecisionChoice {
  precision?: Precision;
  fastBf16: boolean;
}

/** Gives the cached GGUF of a safetensors checkpoint, and writes it first if need be. */
export async function convertCheckpoint(
  folder: string,
  options: PrecisionChoice,
  onProgress: OnProgress,
): Promise<{ ggufPath: string; weightsDigest: string }> {
  const blueprint = await readBlueprint(folder);
  const paths = (await weightFiles(folder)).map((name) => join(folder, name));
  const tensors = matchTensors(blueprint, (await Promise.all(paths.map(listTensors))).flat());
  const precision = options.precision ?? fastest(tensors, options);
  const weightsDigest = digestOf([
    CONVERTER_VERSION,
    precision,
    blueprint.architecture,
    Object.entries(blueprint.metadata).map(String),
    blueprint.ropeDivisors?.map(Math.fround),
    await fileDigests(paths, onProgress),
  ]);
  const ggufPath = join(cacheFolder(), "models", `${blueprint.architecture}-${precision}-${weightsDigest}.gguf`);
  const draft = `${ggufPath}.partial`;
  await createOnce(ggufPath, draft, async () => {
    try {
      await writeGguf(draft, { blueprint, tensors, precision }, onProgress);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  });
  return { ggufPath, weightsDigest };
}

function fastest(tensors: MatchedTensor[], { fastBf16 }: PrecisionChoice): Precision {
  return fastBf16 && tensors.some(({ format, rule }) => format === "bf16" && rule.shape.length === 2) ? "bf16" : "f16";
}
