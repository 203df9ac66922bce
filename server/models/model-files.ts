import { StartupError } from "../startup-error.js";
import { USE_GGUF } from "./convert/config.js";
import { SHARD_INDEX, SINGLE_FILE } from "./convert/safetensors.js";

/** A model on this disk, not yet converted. */
export type ModelFiles = { name: string; revision: string } & ({ checkpointFolder: string } | { ggufParts: string[] });

const SPLIT = /-(\d{5})-of-(\d{5})\.gguf$/;

/** All files of the GGUF that `name` is or is part of, in order. */
export function ggufParts(name: string): string[] {
  const count = SPLIT.exec(name)?.[2];
  if (!count) return [name];
  return Array.from({ length: Number(count) }, (_, index) =>
    name.replace(SPLIT, `-${String(index + 1).padStart(5, "0")}-of-${count}.gguf`),
  );
}

/** The GGUF models among `names`, each by its first part. An `mmproj` file is an image encoder, not a model. */
export function ggufChoices(names: string[]): string[] {
  const models = names.filter((name) => name.endsWith(".gguf") && !name.includes("mmproj"));
  return [...new Set(models.map((name) => ggufParts(name)[0]))].sort();
}

/**
 * Picks the model among the files of a folder or repository: the name of its one GGUF, or undefined for its
 * safetensors checkpoint. `place` followed by `separator` and a file's name is how the user would choose.
 */
export function chooseGguf(place: string, separator: string, names: string[]): string | undefined {
  const hasWeights = names.includes(SINGLE_FILE) || names.includes(SHARD_INDEX);
  const lacking = ["config.json", "tokenizer.json"].filter((name) => !names.includes(name));
  if (hasWeights && lacking.length === 0) return undefined;
  const choices = ggufChoices(names);
  if (choices.length === 1) return choices[0];
  if (choices.length > 1) {
    const lines = choices.map((choice) => `\n  ${place}${separator}${choice}`).join("");
    throw new StartupError(`${place} has ${choices.length} GGUF models. Name one:${lines}`);
  }
  const remedy = `Load the model in Transformers and save it and its tokenizer with save_pretrained. Or: ${USE_GGUF}`;
  if (hasWeights) throw new StartupError(`${place} has no ${lacking.join(" and no ")}. ${remedy}`);
  if (names.includes("adapter_config.json")) {
    throw new StartupError(`${place} is an adapter, not a whole model. Merge it into its base model, and give that.`);
  }
  const isPickled = names.some((name) => /\.(bin|pth?)$/.test(name));
  throw new StartupError(
    `${place} has no ${SINGLE_FILE}, ${SHARD_INDEX} or GGUF file.` +
      (isPickled ? ` FaithSteer does not read PyTorch's pickled weights. ${remedy}` : ""),
  );
}
