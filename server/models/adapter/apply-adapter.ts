import { StartupError } from "../../startup-error.js";
import { readBlueprint } from "../convert/blueprint.js";
import { checkedFormat, firstFew, type MatchedTensor, matchTensors } from "../convert/match-tensors.js";
import type { Plan } from "../convert/plan-conversion.js";
import type { StoredTensor } from "../convert/safetensors.js";
import { ADAPTER_CONFIG, MERGE_IT } from "./adapter-config.js";
import type { Adapter, Lora } from "./read-adapter.js";

const [EMBEDDING, OUTPUT] = ["token_embd.weight", "output.weight"];
const HEAD = "lm_head.weight";

/** The base model's plan, changed into that of the model that PEFT runs when it loads the adapter. */
export async function applyAdapter(folder: string, base: Plan, adapter: Adapter): Promise<Plan> {
  const weights = new Map(base.tensors.map(({ rule, stored }) => [rule.source, stored]));
  const embedding = base.tensors.find(({ rule }) => rule.target === EMBEDDING)?.rule.source as string;
  const isTied = !weights.has(HEAD);
  if (isTied) weights.set(HEAD, weights.get(embedding) as StoredTensor);
  const unknown = [...adapter.replacements.keys(), ...adapter.loras.keys()].filter((name) => !weights.has(name));
  if (unknown.length > 0) {
    throw new StartupError(`The adapter changes tensors that the base model lacks: ${firstFew(unknown)}.`);
  }

  for (const [name, tensor] of adapter.replacements) weights.set(name, tensor);
  const staysTied = isTied && tie(weights, [embedding, HEAD], adapter);
  if (staysTied) weights.delete(HEAD);
  else if (isTied && !base.blueprint.optional.some(({ target }) => target === OUTPUT)) {
    throw new StartupError(
      `The adapter trains ${embedding} or ${HEAD} apart from the other, but llama.cpp's ` +
        `${base.blueprint.architecture} has one matrix for both, so FaithSteer cannot run it.`,
    );
  }

  const blueprint = await readBlueprint(folder, { vocab_size: weights.get(embedding)?.shape[0] });
  const tensors = matchTensors(
    blueprint,
    [...weights].map(([name, tensor]) => ({ ...tensor, name })),
  );
  for (const tensor of tensors) {
    tensor.lora = adapter.loras.get(tensor.rule.source);
    if (tensor.lora) checkShapes(tensor, tensor.lora);
  }
  return { blueprint, tensors };
}

/**
 * What PEFT loads into either of two tied matrices reaches both, unless `modules_to_save` gave that one a copy of its
 * own and `ensure_weight_tying` is off. An update acts only on its own. Says whether the two are still the same.
 */
function tie(weights: Map<string, StoredTensor>, names: string[], { config, replacements, loras }: Adapter): boolean {
  const isCopy = (name: string): boolean =>
    replacements.has(name) &&
    !config.ensure_weight_tying &&
    Boolean(config.modules_to_save?.some((module) => name.endsWith(`${module.split(".").at(-1)}.weight`)));
  const shared = names.findLast((name) => replacements.has(name) && !isCopy(name));
  for (const name of names) if (shared && !isCopy(name)) weights.set(name, replacements.get(shared) as StoredTensor);
  const apart = names.filter((name) => isCopy(name) || loras.has(name));
  if (config.ensure_weight_tying && apart.length === 1) {
    throw new StartupError(
      `${ADAPTER_CONFIG}: ensure_weight_tying is true, but only ${apart[0]} is saved. ${MERGE_IT}`,
    );
  }
  return apart.length === 0;
}

function checkShapes({ rule }: MatchedTensor, { a, b, magnitude, rank, isEmbedding }: Lora): void {
  if (rule.shape.length !== 2) {
    throw new StartupError(`FaithSteer merges LoRA only into matrices, and ${rule.source} is not one. ${MERGE_IT}`);
  }
  const [outputs, inputs] = rule.transpose || isEmbedding ? rule.shape.toReversed() : rule.shape;
  const caller = `the base model, at rank ${rank},`;
  checkedFormat(a, [rank, inputs], caller);
  checkedFormat(b, [outputs, rank], caller);
  if (magnitude) checkedFormat(magnitude, [outputs], caller);
}
