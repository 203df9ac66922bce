import { join } from "node:path";
import { z } from "zod";
import { StartupError } from "../../startup-error.js";
import { readJson } from "../read-json.js";

export const ADAPTER_CONFIG = "adapter_config.json";
export const ADAPTER_WEIGHTS = "adapter_model.safetensors";
export const MERGE_IT = "Merge it with PEFT's merge_and_unload, save it with its tokenizer, and give that folder.";

const rank = z.int().positive();
const schema = z.looseObject({
  peft_type: z.string(),
  task_type: z.string().nullish(),
  base_model_name_or_path: z.string().min(1),
  revision: z.string().nullish(),
  r: rank.default(8),
  lora_alpha: z.number().default(8),
  rank_pattern: z.record(z.string(), rank).nullish(),
  alpha_pattern: z.record(z.string(), z.number()).nullish(),
  use_rslora: z.boolean().nullish(),
  use_dora: z.boolean().nullish(),
  modules_to_save: z.array(z.string()).nullish(),
  ensure_weight_tying: z.boolean().nullish(),
  init_lora_weights: z.union([z.boolean(), z.string()]).nullish(),
});

export type AdapterConfig = z.infer<typeof schema>;

/** These act only in training, or say what the saved tensors show anyway. */
const WITHOUT_EFFECT = [
  ...["auto_mapping", "peft_version", "inference_mode", "runtime_config", "lora_dropout", "merge_weights", "bias"],
  ...["target_modules", "exclude_modules", "layers_to_transform", "layers_pattern", "fan_in_fan_out"],
  ...["megatron_core", "qalora_group_size", "velora_config", "eva_config", "loftq_config", "corda_config"],
];
/** Any other initialisation, such as PiSSA or LoftQ, changes the base model's weights as well. */
const PLAIN_STARTS = [true, false, "gaussian", "eva", "orthogonal", "mica", "nora"];

/** Refuses any setting that is switched on and that merging does not implement, including those of a later PEFT. */
export async function readAdapterConfig(folder: string): Promise<AdapterConfig> {
  const config = await readJson(join(folder, ADAPTER_CONFIG), schema);
  const refuse = (field: string, but: string): never => {
    throw new StartupError(`${ADAPTER_CONFIG}: ${field} is ${JSON.stringify(config[field])}, ${but}`);
  };
  if (config.peft_type !== "LORA") refuse("peft_type", `but FaithSteer merges only LORA. ${MERGE_IT}`);
  if ((config.task_type ?? "CAUSAL_LM") !== "CAUSAL_LM") refuse("task_type", "but FaithSteer runs only CAUSAL_LM.");
  if (!PLAIN_STARTS.includes(config.init_lora_weights ?? true)) {
    refuse("init_lora_weights", `which changes the base model's weights too. ${MERGE_IT}`);
  }
  for (const [field, value] of Object.entries(config)) {
    const isOn = typeof value === "object" ? Object.keys(value ?? {}).length > 0 : Boolean(value);
    if (isOn && !(field in schema.shape) && !WITHOUT_EFFECT.includes(field)) {
      refuse(field, `which FaithSteer does not follow. ${MERGE_IT}`);
    }
  }
  return config;
}

/** The rank of a module's update, and what it is multiplied by. */
export function strengthOf(config: AdapterConfig, module: string): { rank: number; scale: number } {
  const lookUp = (field: "rank_pattern" | "alpha_pattern"): number | undefined =>
    Object.entries(config[field] ?? {}).find(([pattern]) => compile(field, pattern).test(module))?.[1];
  const rank = lookUp("rank_pattern") ?? config.r;
  return { rank, scale: (lookUp("alpha_pattern") ?? config.lora_alpha) / (config.use_rslora ? Math.sqrt(rank) : rank) };
}

function compile(field: string, pattern: string): RegExp {
  try {
    // Python's \A and \Z would be plain letters here.
    return new RegExp(`^(.*\\.)?(${pattern.replaceAll("\\A", "^").replaceAll("\\Z", "$")})$`);
  } catch (error) {
    throw new StartupError(`${ADAPTER_CONFIG}: a key of ${field} cannot be read. ${(error as Error).message}`);
  }
}
