import { rm } from "node:fs/promises";
import { join } from "node:path";
import { cacheFolder } from "../../cache-folder.js";
import type { Adapter } from "../adapter/read-adapter.js";
import { createOnce } from "../create-once.js";
import { digestOf, fileDigests } from "../digest.js";
import type { OnProgress } from "../progress.js";
import { choosePrecision, type Speeds } from "./choose-precision.js";
import type { MatchedTensor } from "./match-tensors.js";
import type { Precision } from "./number-formats.js";
import { planConversion } from "./plan-conversion.js";
import { listTensors, weightFiles } from "./safetensors.js";
import { writeGguf } from "./write-gguf.js";

/** Raise this when the same checkpoint would give other tensor data: it renews cached files and logged scores. */
const CONVERTER_VERSION = 1;

interface ConversionOptions extends Speeds {
  precision?: Precision;
  /** Merged into the weights. */
  adapter?: Adapter;
}

/** Gives the cached GGUF of a safetensors checkpoint, and writes it first if need be. */
export async function convertCheckpoint(
  folder: string,
  options: ConversionOptions,
  onProgress: OnProgress,
): Promise<{ ggufPath: string; weightsDigest: string }> {
  const { adapter } = options;
  const paths = (await weightFiles(folder)).map((name) => join(folder, name));
  const plan = await planConversion(folder, (await Promise.all(paths.map(listTensors))).flat(), adapter);
  const { blueprint, tensors } = plan;
  const digests = await fileDigests(paths, onProgress);
  // An adapter's update is often smaller than the last place of a bf16 weight, and f16 has three more bits.
  const precision =
    options.precision ?? (adapter ? "f16" : await choosePrecision(tensors, options, digestOf(digests), onProgress));
  const weightsDigest = digestOf([
    CONVERTER_VERSION,
    precision,
    blueprint.architecture,
    Object.entries(blueprint.metadata).map(String),
    blueprint.ropeDivisors && Object.values(blueprint.ropeDivisors).flat().map(Math.fround),
    digests,
    ...(adapter ? [await fileDigests([adapter.path], onProgress), effectsOf(adapter, tensors)] : []),
  ]);
  const ggufPath = join(cacheFolder(), "models", `${blueprint.architecture}-${precision}-${weightsDigest}.gguf`);
  const draft = `${ggufPath}.partial`;
  await createOnce(ggufPath, draft, async () => {
    try {
      await writeGguf(draft, plan, precision, onProgress);
    } catch (error) {
      await rm(draft, { force: true });
      throw error;
    }
  });
  return { ggufPath, weightsDigest };
}

/** What the adapter's config decides: which tensors it replaces, and how strong each update is. */
function effectsOf({ path }: Adapter, tensors: MatchedTensor[]): unknown[] {
  return tensors.map(({ rule, stored, lora }) => [rule.source, stored.path === path, lora?.scale]);
}
