import { type Config, type Metadata, unsupported } from "./config.js";

/** llama.cpp ignores the sliding window of Llama, Qwen and Phi. It is right only within it, so the context ends there. */
export function contextWithinWindow(config: Config, slides: boolean): Metadata {
  if (!slides || !config.sliding_window) return {};
  return { context_length: BigInt(Math.min(config.max_position_embeddings, config.sliding_window)) };
}

export function qwenSlides(config: Config): boolean {
  if (!config.use_sliding_window) return false;
  return (
    config.layer_types?.includes("sliding_attention") ?? (config.max_window_layers ?? 0) < config.num_hidden_layers
  );
}

/** llama.cpp takes a period: every `period`th layer sees the whole context, or none when it is 0. */
export function fullAttentionPeriod(config: Config, defaultPeriod: number): number {
  const types = config.layer_types;
  const period = types ? types.indexOf("full_attention") + 1 : defaultPeriod;
  if (types?.some((type, layer) => (type === "full_attention") !== ((layer + 1) % period === 0))) {
    throw unsupported("layer_types", types, "full attention in every nth layer");
  }
  return period;
}

export function periodicWindow(config: Config, defaultPeriod: number): Metadata {
  if (!config.sliding_window) throw unsupported("sliding_window", config.sliding_window, "a number of tokens");
  return {
    "attention.sliding_window": BigInt(config.sliding_window),
    "attention.sliding_window_pattern": BigInt(fullAttentionPeriod(config, defaultPeriod)),
  };
}

/** In some families llama.cpp assumes that the heads' sizes add up to the model's width. */
export function checkHeadsFillWidth(config: Config): void {
  const headSize = config.hidden_size / config.num_attention_heads;
  if (config.head_dim !== headSize) throw unsupported("head_dim", config.head_dim, `width / heads (${headSize})`);
}

/** llama.cpp does not read Gemma's query scale: it takes the head size, or width / heads at the 27B model's depth. */
export function checkQueryScale(config: Config, depthOf27b: number): void {
  const applied =
    config.num_hidden_layers === depthOf27b
      ? Math.floor(config.hidden_size / config.num_attention_heads)
      : config.head_dim;
  if (config.query_pre_attn_scalar !== applied) {
    throw unsupported("query_pre_attn_scalar", config.query_pre_attn_scalar, `${applied} for a model of this shape`);
  }
}
