import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { StartupError } from "../../startup-error.js";
import { checkJson, readJson } from "../read-json.js";
import { type Config, configSchema, type Metadata, type RawConfig, USE_GGUF, unsupported } from "./config.js";
import { FAMILIES } from "./families.js";
import type { Family } from "./family.js";
import { convertRope, type Rope } from "./rope.js";
import { outputRule, type TensorRule } from "./tensor-rule.js";

/** All that config.json decides about the GGUF. */
export interface Blueprint {
  architecture: string;
  metadata: Metadata;
  ropeDivisors?: Rope["divisors"];
  required: TensorRule[];
  /** The output matrix of a tied model, which some checkpoints store all the same. */
  optional: TensorRule[];
}

const identitySchema = z.looseObject({
  model_type: z.string(),
  quantization_config: z.looseObject({ quant_method: z.string().optional() }).nullish(),
});

export async function readBlueprint(folder: string, overrides: RawConfig = {}): Promise<Blueprint> {
  const { family, config } = await readConfig(folder, overrides);
  const rope = family.ropeKinds.length > 0 ? convertRope(config, family) : undefined;
  const metadata: Metadata = {
    vocab_size: BigInt(config.vocab_size),
    context_length: BigInt(config.max_position_embeddings),
    embedding_length: BigInt(config.hidden_size),
    feed_forward_length: BigInt(config.intermediate_size),
    block_count: BigInt(config.num_hidden_layers),
    "attention.head_count": BigInt(config.num_attention_heads),
    "attention.head_count_kv": BigInt(config.num_key_value_heads),
    "attention.key_length": BigInt(config.head_dim),
    "attention.value_length": BigInt(config.head_dim),
    "attention.layer_norm_rms_epsilon": config.rms_norm_eps,
    ...rope?.metadata,
    ...family.metadata?.(config),
  };
  const canUntie = family.fixed.tie_word_embeddings?.includes(false) ?? true;
  const output = canUntie ? [outputRule(config)] : [];
  return {
    architecture: family.architecture,
    metadata,
    ropeDivisors: rope?.divisors,
    required: [...family.layout(config), ...(config.tie_word_embeddings ? [] : output)],
    optional: config.tie_word_embeddings ? output : [],
  };
}

async function readConfig(folder: string, overrides: RawConfig): Promise<{ family: Family; config: Config }> {
  const file = await readJson(join(folder, "config.json"), identitySchema);
  const family = FAMILIES.get(file.model_type);
  if (!family) throw unsupported("model_type", file.model_type, [...FAMILIES.keys()].join(", "));
  if (file.quantization_config) {
    const method = file.quantization_config.quant_method ?? "an unnamed method";
    throw new StartupError(
      `config.json: quantization_config says that the weights are quantised with ${method}, which FaithSteer does ` +
        `not convert. Use the original checkpoint. Or: ${USE_GGUF}`,
    );
  }
  const fields = { ...family.defaults, ...(family.adapt?.(file) ?? file), ...overrides };
  for (const [field, values] of Object.entries(family.fixed)) {
    const value = fields[field] ?? values[0];
    if (!values.some((one) => isDeepStrictEqual(one, value))) {
      throw unsupported(field, value, values.map((one) => (Array.isArray(one) ? `[${one}]` : String(one))).join(", "));
    }
  }
  const config = checkJson("config.json", configSchema, fields);
  const heads = config.num_attention_heads;
  const head_dim = config.head_dim ?? Math.floor(config.hidden_size / heads);
  const num_key_value_heads = config.num_key_value_heads ?? heads;
  if (heads % num_key_value_heads !== 0) {
    throw unsupported("num_key_value_heads", num_key_value_heads, `a divisor of num_attention_heads (${heads})`);
  }
  return { family, config: { ...config, head_dim, num_key_value_heads } };
}
