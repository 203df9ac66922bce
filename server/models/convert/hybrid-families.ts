import { z } from "zod";
import { checkHeadsFillWidth, fullAttentionPeriod } from "./attention.js";
import { type Config, count, ownFields, positive, type RawConfig, unsupported } from "./config.js";
import type { Family } from "./family.js";
import { attentionLayout, decoderLayout, gatedMlp, NUMBERED_MLP } from "./layouts.js";
import { bias, inEveryBlock, type TensorRule, weight } from "./tensor-rule.js";

export const qwen35Text: Family = {
  architecture: "qwen35",
  defaults: {
    rms_norm_eps: 1e-6,
    rope_theta: 10_000,
    partial_rotary_factor: 0.25,
    max_position_embeddings: 32_768,
    tie_word_embeddings: false,
    head_dim: 256,
    num_key_value_heads: 4,
    full_attention_interval: 4,
    linear_conv_kernel_dim: 4,
    linear_key_head_dim: 128,
    linear_value_head_dim: 128,
    linear_num_key_heads: 16,
    linear_num_value_heads: 32,
  },
  fixed: { attention_bias: [false], hidden_act: ["silu", "swish"], attn_output_gate: [true] },
  ropeKinds: ["default", "yarn"],
  partialRope: true,
  layout(config) {
    const [{ period }, recurrent] = [deltaNetOf(config), deltaNetLayout(config)];
    const [queries, ...rest] = attentionLayout(config, { qkNorm: "each", normOffset: true });
    // Each head's query is followed by the gate of its output.
    const attention = [{ ...queries, shape: [2 * queries.shape[0], config.hidden_size] }, ...rest];
    return decoderLayout(config, {
      normOffset: true,
      norms: { input_layernorm: "attn_norm", post_attention_layernorm: "post_attention_norm" },
      attention: (layer) => ((layer + 1) % period === 0 ? attention : recurrent),
    });
  },
  metadata(config) {
    const { period, kernel, headSize, keyHeads, valueHeads } = deltaNetOf(config);
    // Text has the same position on the first three axes, so it is enough that they leave no pair to the fourth.
    const section = BigInt(Math.ceil(config.head_dim / 6));
    return {
      "rope.dimension_sections": [section, section, section, 0n],
      full_attention_interval: BigInt(period),
      "ssm.conv_kernel": BigInt(kernel),
      "ssm.state_size": BigInt(headSize),
      "ssm.group_count": BigInt(keyHeads),
      "ssm.time_step_rank": BigInt(valueHeads),
      "ssm.inner_size": BigInt(valueHeads * headSize),
    };
  },
};

export const qwen35: Family = {
  ...qwen35Text,
  adapt: ({ text_config, tie_word_embeddings }) => ({
    ...(text_config as RawConfig),
    ...(tie_word_embeddings === true && { tie_word_embeddings }),
  }),
};

function deltaNetOf(config: Config): Record<"period" | "kernel" | "headSize" | "keyHeads" | "valueHeads", number> {
  const own = ownFields(config, {
    full_attention_interval: count,
    linear_conv_kernel_dim: count.min(2),
    linear_key_head_dim: count,
    linear_value_head_dim: count,
    linear_num_key_heads: count,
    linear_num_value_heads: count,
  });
  const { linear_key_head_dim: headSize, linear_num_key_heads: keyHeads, linear_num_value_heads: valueHeads } = own;
  if (own.linear_value_head_dim !== headSize) {
    throw unsupported("linear_value_head_dim", own.linear_value_head_dim, `linear_key_head_dim (${headSize})`);
  }
  if (valueHeads % keyHeads !== 0) {
    throw unsupported("linear_num_value_heads", valueHeads, `a multiple of linear_num_key_heads (${keyHeads})`);
  }
  const period = fullAttentionPeriod(config, own.full_attention_interval);
  if (period === 0) throw unsupported("layer_types", config.layer_types, "full attention in every nth layer");
  return { period, kernel: own.linear_conv_kernel_dim, headSize, keyHeads, valueHeads };
}

function deltaNetLayout(config: Config): TensorRule[] {
  const { kernel, headSize, keyHeads, valueHeads } = deltaNetOf(config);
  const [width, values, valuesFrom] = [config.hidden_size, valueHeads * headSize, 2 * keyHeads * headSize];
  // Transformers keeps the value heads of one key head together. llama.cpp deals them out to the key heads in turn.
  const byHead = (head: number): number => (head % keyHeads) * (valueHeads / keyHeads) + Math.floor(head / keyHeads);
  const byValue = (index: number): number => byHead(Math.floor(index / headSize)) * headSize + (index % headSize);
  const byChannel = (index: number): number => (index < valuesFrom ? index : valuesFrom + byValue(index - valuesFrom));
  const rules: TensorRule[] = [
    { ...weight("in_proj_qkv", "attn_qkv", valuesFrom + values, width), sourceRow: byChannel },
    { ...weight("conv1d", "ssm_conv1d", valuesFrom + values, 1, kernel), sourceRow: byChannel, exact: true },
    { ...weight("in_proj_z", "attn_gate", values, width), sourceRow: byValue },
    { ...weight("in_proj_a", "ssm_alpha", valueHeads, width), sourceRow: byHead },
    { ...weight("in_proj_b", "ssm_beta", valueHeads, width), sourceRow: byHead },
    { source: "dt_bias", target: "ssm_dt.bias", shape: [valueHeads], sourceRow: byHead },
    { source: "A_log", target: "ssm_a", shape: [valueHeads], sourceRow: byHead, map: decayRate },
    weight("norm", "ssm_norm", headSize),
    { ...weight("out_proj", "ssm_out", width, values), sourceColumn: byValue },
  ];
  return rules.map((rule) => ({ ...rule, source: `linear_attn.${rule.source}` }));
}

export const lfm2: Family = {
  architecture: "lfm2",
  defaults: { rope_theta: 1_000_000, max_position_embeddings: 128_000, num_key_value_heads: 8, conv_L_cache: 3 },
  fixed: { conv_bias: [false] },
  ropeKinds: ["default"],
  adapt: (config) => ({
    ...config,
    intermediate_size: lfm2InnerWidth(config),
    rms_norm_eps: config.norm_eps ?? 1e-5,
    tie_word_embeddings: config.tie_embedding ?? config.tie_word_embeddings ?? true,
  }),
  layout(config) {
    const { hidden_size: width, head_dim: headSize } = config;
    const [{ kernel, attends }, [queries, keys, values]] = [shortConvOf(config), attentionLayout(config, {})];
    const attention = [
      ...[queries, keys, values, weight("self_attn.out_proj", "attn_output", width, width)],
      weight("self_attn.q_layernorm", "attn_q_norm", headSize),
      weight("self_attn.k_layernorm", "attn_k_norm", headSize),
    ];
    const convolution = [
      weight("conv.in_proj", "shortconv.in_proj", 3 * width, width),
      { ...weight("conv.conv", "shortconv.conv", width, 1, kernel), exact: true },
      weight("conv.out_proj", "shortconv.out_proj", width, width),
    ];
    return [
      weight("embed_tokens", "token_embd", config.vocab_size, width),
      ...inEveryBlock(config, "layers", (layer) => [
        weight("operator_norm", "attn_norm", width),
        ...(attends[layer] ? attention : convolution),
        weight("ffn_norm", "ffn_norm", width),
        ...gatedMlp("feed_forward", NUMBERED_MLP, width, config.intermediate_size),
      ]),
      // Despite both names, it comes after the last block.
      weight("embedding_norm", "token_embd_norm", width),
    ];
  },
  metadata(config) {
    checkHeadsFillWidth(config);
    const { kernel, attends } = shortConvOf(config);
    return {
      "shortconv.l_cache": BigInt(kernel),
      // llama.cpp treats a block with no key heads as a convolution.
      "attention.head_count_kv": attends.map((does) => BigInt(does ? config.num_key_value_heads : 0)),
    };
  },
};

function shortConvOf(config: Config): { kernel: number; attends: boolean[] } {
  const own = ownFields(config, { conv_L_cache: count.min(2), full_attn_idxs: z.array(z.int()).nullish() });
  const attends = Array.from({ length: config.num_hidden_layers }, (_, layer) =>
    config.layer_types ? config.layer_types[layer] === "full_attention" : (own.full_attn_idxs?.includes(layer) ?? true),
  );
  return { kernel: own.conv_L_cache, attends };
}

function lfm2InnerWidth(config: RawConfig): number {
  const own = ownFields(config, {
    block_ff_dim: count.optional(),
    intermediate_size: count.default(12_288),
    block_auto_adjust_ff_dim: z.boolean().default(true),
    block_ffn_dim_multiplier: positive.nullable().default(1),
    block_multiple_of: count.default(256),
  });
  const { block_ff_dim: given = own.intermediate_size, block_ffn_dim_multiplier: multiplier } = own;
  if (!own.block_auto_adjust_ff_dim) return given;
  const gated = Math.floor((2 * given) / 3);
  if (multiplier === null) return gated;
  return own.block_multiple_of * Math.ceil(Math.floor(multiplier * gated) / own.block_multiple_of);
}

export const mamba: Family = {
  architecture: "mamba",
  defaults: { tie_word_embeddings: true, state_size: 16, conv_kernel: 4, time_step_rank: "auto" },
  fixed: { expand: [2], use_bias: [false], use_conv_bias: [true], hidden_act: ["silu", "swish"] },
  ropeKinds: [],
  adapt: (config) => ({
    ...config,
    intermediate_size: 2 * Number(config.hidden_size),
    num_attention_heads: 1,
    rms_norm_eps: config.layer_norm_epsilon ?? 1e-5,
    // Mamba has no positions, and so no limit on its context. llama.cpp's own converter writes this value.
    max_position_embeddings: 2 ** 20,
  }),
  layout(config) {
    const [{ hidden_size: width, intermediate_size: inner }, { state, kernel, rank }] = [config, scanOf(config)];
    return [
      weight("embeddings", "token_embd", config.vocab_size, width),
      ...inEveryBlock(config, "layers", () => [
        weight("norm", "attn_norm", width),
        weight("mixer.in_proj", "ssm_in", 2 * inner, width),
        { ...weight("mixer.conv1d", "ssm_conv1d", inner, 1, kernel), exact: true },
        bias("mixer.conv1d", "ssm_conv1d", inner),
        weight("mixer.x_proj", "ssm_x", rank + 2 * state, inner),
        weight("mixer.dt_proj", "ssm_dt", inner, rank),
        bias("mixer.dt_proj", "ssm_dt", inner),
        { source: "mixer.A_log", target: "ssm_a", shape: [inner, state], exact: true, map: decayRate },
        { source: "mixer.D", target: "ssm_d", shape: [inner] },
        weight("mixer.out_proj", "ssm_out", width, inner),
      ]),
      weight("norm_f", "output_norm", width),
    ];
  },
  metadata(config) {
    const { state, kernel, rank } = scanOf(config);
    return {
      "attention.head_count": 0n,
      "attention.head_count_kv": 0n,
      "ssm.conv_kernel": BigInt(kernel),
      "ssm.inner_size": BigInt(config.intermediate_size),
      "ssm.state_size": BigInt(state),
      "ssm.time_step_rank": BigInt(rank),
    };
  },
};

function scanOf(config: Config): Record<"state" | "kernel" | "rank", number> {
  const own = ownFields(config, {
    state_size: count,
    conv_kernel: count.min(2),
    time_step_rank: count.or(z.literal("auto")),
  });
  const rank = own.time_step_rank === "auto" ? Math.ceil(config.hidden_size / 16) : own.time_step_rank;
  return { state: own.state_size, kernel: own.conv_kernel, rank };
}

function decayRate(logarithm: number): number {
  return -Math.exp(logarithm);
}
