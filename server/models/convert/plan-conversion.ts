import { applyAdapter } from "../adapter/apply-adapter.js";
import type { Adapter } from "../adapter/read-adapter.js";
import { type Blueprint, readBlueprint } from "./blueprint.js";
import { type MatchedTensor, matchTensors } from "./match-tensors.js";
import type { StoredTensor } from "./safetensors.js";

export interface Plan {
  blueprint: Blueprint;
  tensors: MatchedTensor[];
}

/** Needs config.json and the weights' headers only, so a model that does not fit is refused before its download. */
export async function planConversion(folder: string, stored: StoredTensor[], adapter?: Adapter): Promise<Plan> {
  const blueprint = await readBlueprint(folder);
  const plan = { blueprint, tensors: matchTensors(blueprint, stored) };
  return adapter ? applyAdapter(folder, plan, adapter) : plan;
}
