import { z } from "zod";
import { StartupError } from "../../startup-error.js";
import { checkJson } from "../read-json.js";

export const USE_GGUF = "Give a GGUF of this model instead, as a file or as owner/name:file.gguf.";

/** The error for a setting that changes the model's maths in a way that the converted model would not follow. */
export function unsupported(field: string, value: unknown, supported: string): StartupError {
  return new StartupError(
    `config.json: ${field} is ${JSON.stringify(value)}, but FaithSteer converts only ${supported}. ${USE_GGUF}`,
  );
}

export const count = z.int().positive();
export const positive = z.number().positive();

/** What most families read of a config, once their defaults are filled in. `ownFields` reads the rest. */
export const configSchema = z.looseObject({
  vocab_size: count,
  hidden_size: count,
  intermediate_size: count,
  num_hidden_layers: count.max(512),
  num_attention_heads: count,
  num_key_value_heads: count.nullish(),
  head_dim: count.nullish(),
  max_position_embeddings: count,
  rms_norm_eps: positive,
  tie_word_embeddings: z.boolean(),
  rope_theta: positive.optional(),
  rope_local_base_freq: positive.optional(),
  rope_scaling: z.record(z.string(), z.unknown()).nullish(),
  rope_parameters: z.record(z.string(), z.unknown()).nullish(),
  use_sliding_window: z.boolean().nullish(),
  sliding_window: count.nullish(),
  sliding_window_pattern: count.nullish(),
  max_window_layers: z.int().optional(),
  layer_types: z.array(z.enum(["full_attention", "sliding_attention", "linear_attention", "conv"])).nullish(),
  query_pre_attn_scalar: positive.optional(),
  attn_logit_softcapping: positive.nullish(),
  final_logit_softcapping: positive.nullish(),
});

export type Config = z.infer<typeof configSchema> & { head_dim: number; num_key_value_heads: number };
export type RawConfig = Record<string, unknown>;

/** GGUF metadata, without the architecture's prefix. A bigint is written as an integer, and a number as float32. */
export type Metadata = Record<string, bigint | bigint[] | number | string>;

export function ownFields<Shape extends z.ZodRawShape>(config: RawConfig, shape: Shape): z.infer<z.ZodObject<Shape>> {
  return checkJson("config.json", z.object(shape), config);
}
