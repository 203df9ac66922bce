import { StartupError } from "../../startup-error.js";
import type { Lora } from "../adapter/read-adapter.js";
import type { Blueprint } from "./blueprint.js";
import { USE_GGUF } from "./config.js";
import { FORMATS, type Precision } from "./number-formats.js";
import type { StoredTensor } from "./safetensors.js";
import type { TensorRule } from "./tensor-rule.js";

export interface MatchedTensor {
  rule: TensorRule;
  stored: StoredTensor;
  format: Precision;
  lora?: Lora;
}

const WRAPPERS = /^((language_model|model|transformer|backbone)\.)+/;
/** Constants that older checkpoints store (rotary frequencies, GPT-2's causal mask), image encoders and draft heads. */
const NOT_TEXT_WEIGHTS =
  /rotary_emb\.inv_freq$|\.attn\.(masked_)?bias$|^(vision_tower|multi_modal_projector|visual|mtp)\./;
const DTYPES: Record<string, Precision | undefined> = { F32: "f32", F16: "f16", BF16: "bf16" };

/** A tensor's name as rules give it, or nothing if the text model does not use it. */
export function textWeightName(storedName: string): string | undefined {
  const name = storedName.replace(WRAPPERS, "");
  return NOT_TEXT_WEIGHTS.test(name) ? undefined : name;
}

/** Pairs each rule with its tensor. A tensor that is missing, left over or of another shape is an error. */
export function matchTensors(blueprint: Blueprint, tensors: StoredTensor[]): MatchedTensor[] {
  const byName = new Map<string, StoredTensor>();
  for (const tensor of tensors) {
    const name = textWeightName(tensor.name);
    if (!name) continue;
    if (byName.has(name)) throw new StartupError(`The checkpoint has the tensor ${name} twice.`);
    byName.set(name, tensor);
  }
  const rules = [...blueprint.required, ...blueprint.optional.filter((rule) => byName.has(rule.source))];
  const known = new Set(rules.map((rule) => rule.source));
  const unknown = [...byName].filter(([name]) => !known.has(name)).map(([, tensor]) => tensor.name);
  if (unknown.length > 0) {
    throw new StartupError(
      `The checkpoint has tensors that FaithSteer does not convert for ${blueprint.architecture}: ` +
        `${firstFew(unknown)}. ${USE_GGUF}`,
    );
  }
  const missing = [...known].filter((name) => !byName.has(name));
  if (missing.length > 0) {
    throw new StartupError(`The checkpoint lacks tensors that its config.json calls for: ${firstFew(missing)}.`);
  }
  return rules.map((rule) => {
    const stored = byName.get(rule.source) as StoredTensor;
    return { rule, stored, format: checkedFormat(stored, rule.shape) };
  });
}

/** The format of a tensor that has the shape that `caller` calls for, and the bytes of that shape. */
export function checkedFormat(stored: StoredTensor, wanted = stored.shape, caller = "config.json"): Precision {
  const { name, dtype, shape, bytes } = stored;
  const format = DTYPES[dtype];
  if (!format) {
    throw new StartupError(
      `${name} is stored as ${dtype}, but FaithSteer converts only F32, F16 and BF16. ${USE_GGUF}`,
    );
  }
  if (shape.join() !== wanted.join()) {
    throw new StartupError(`${name} has shape [${shape}], but ${caller} calls for [${wanted}].`);
  }
  const expected = shape.reduce((product, size) => product * size, FORMATS[format].bytes);
  if (bytes !== expected) throw new StartupError(`${name} has ${bytes} bytes, but its shape calls for ${expected}.`);
  return format;
}

export function firstFew(names: string[]): string {
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}
