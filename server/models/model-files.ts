import { StartupError } from "../startup-error.js";
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS } from "./adapter/adapter-config.js";
import { USE_GGUF } from "./convert/config.js";
import { SHARD_INDEX, SINGLE_FILE } from "./convert/safetensors.js";

/** A model on this disk, not yet converted. */
export type ModelFiles = { name: string; revision: string } & (
  | { checkpointFolder: string }
  | { ggufParts: string[] }
  | { adapterFolder: string }
);

export const TOKENIZER_FILES = [
  "tokenizer.json",
  "tokenizer_config.json",
  "special_tokens_map.json",
  "chat_template.jinja",
  "chat_template.json",
  "generation_config.json",
];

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

export type ModelChoice = { gguf: string } | "checkpoint" | "adapter";

/**
 * Picks the model among the files of a folder or repository: its checkpoint, else its one GGUF, else its adapter.
 * `place` followed by `separator` and a file's name is how the user would choose.
 */
export function chooseModel(place: string, separator: string, names: string[]): ModelChoice {
  const hasWeights = names.includes(SINGLE_FILE) || names.includes(SHARD_INDEX);
  const lacking = ["config.json", "tokenizer.json"].filter((name) => !names.includes(name));
  if (hasWeights && lacking.length === 0) return "checkpoint";
  const choices = ggufChoices(names);
  if (choices.length === 1) return { gguf: choices[0] };
  if (choices.length > 1) {
    const lines = choices.map((choice) => `\n  ${place}${separator}${choice}`).join("");
    throw new StartupError(`${place} has ${choices.length} GGUF models. Name one:${lines}`);
  }
  const remedy = `Load the model in Transformers and save it and its tokenizer with save_pretrained. Or: ${USE_GGUF}`;
  if (hasWeights) throw new StartupError(`${place} has no ${lacking.join(" and no ")}. ${remedy}`);
  if (names.includes(ADAPTER_CONFIG)) {
    checkAdapterFiles(place, names);
    return "adapter";
  }
  const isPickled = names.some((name) => /\.(bin|pth?)$/.test(name));
  throw new StartupError(
    `${place} has no ${SINGLE_FILE}, ${SHARD_INDEX} or GGUF file.` +
      (isPickled ? ` FaithSteer does not read PyTorch's pickled weights. ${remedy}` : ""),
  );
}

function checkAdapterFiles(place: string, names: string[]): void {
  if (!names.includes(ADAPTER_WEIGHTS)) {
    throw new StartupError(
      `${place} is an adapter with no ${ADAPTER_WEIGHTS}. FaithSteer does not read PyTorch's pickled weights: ` +
        "load it in PEFT and save it with save_pretrained.",
    );
  }
  // Otherwise the base model's tokenizer would be used, and it may lack the adapter's tokens.
  const vocabulary = ["added_tokens.json", "tokenizer.model", "vocab.json"].find((name) => names.includes(name));
  if (vocabulary && !names.includes("tokenizer.json")) {
    throw new StartupError(
      `${place} is an adapter with its own ${vocabulary}, but no tokenizer.json. ` +
        "Load its tokenizer in Transformers and save it beside the adapter with save_pretrained.",
    );
  }
}
