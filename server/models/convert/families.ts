import { z } from "zod";
import { checkHeadsFillWidth, checkQueryScale, contextWithinWindow, periodicWindow, qwenSlides } from "./attention.js";
import { type Config, count, type Metadata, ownFields, positive, type RawConfig, unsupported } from "./config.js";
import type { Family } from "./family.js";
import { lfm2, mamba, qwen35, qwen35Text } from "./hybrid-families.js";
import {
  decoderLayout,
  expertsLayout,
  gpt2Layout,
  LLAMA_MLP,
  llamaLayout,
  NORMS_AFTER,
  NORMS_AROUND,
  NUMBERED_MLP,
  phi3Layout,
} from "./layouts.js";
import { convertRope, localRopeBase } from "./rope.js";

const NO_EXTRAS = { attention_bias: [false], mlp_bias: [false], partial_rotary_factor: [1] };
const TANH_GELU = ["gelu_pytorch_tanh", "gelu_new"];

const llama: Family = {
  architecture: "llama",
  defaults: { rms_norm_eps: 1e-6, rope_theta: 10_000, max_position_embeddings: 2048, tie_word_embeddings: false },
  fixed: { ...NO_EXTRAS, hidden_act: ["silu", "swish"], rope_interleaved: [false] },
  ropeKinds: ["default", "linear", "llama3", "yarn"],
  layout: llamaLayout,
};

/** Of Llama's descendants, only Granite has biases in both Transformers and llama.cpp. */
const WITH_BIASES = { ...llama.fixed, attention_bias: [false, true], mlp_bias: [false, true] };

const mistral: Family = {
  ...llama,
  defaults: { ...llama.defaults, max_position_embeddings: 131_072, num_key_value_heads: 8, sliding_window: 4096 },
  metadata: (config) => contextWithinWindow(config, true),
};

const mixtral: Family = {
  ...mistral,
  defaults: {
    ...mistral.defaults,
    rms_norm_eps: 1e-5,
    rope_theta: 1_000_000,
    sliding_window: null,
    num_local_experts: 8,
    num_experts_per_tok: 2,
  },
  layout(config) {
    const { hidden_size: width, intermediate_size: inner } = config;
    const mlp = expertsLayout("block_sparse_moe", NUMBERED_MLP, width, inner, expertsOf(config).all);
    return decoderLayout(config, { interleavedRope: true, mlp });
  },
  metadata: (config) => ({ ...expertsOf(config).metadata, ...contextWithinWindow(config, true) }),
};

const smollm3: Family = {
  ...llama,
  architecture: "smollm3",
  defaults: {
    ...llama.defaults,
    rope_theta: 2_000_000,
    max_position_embeddings: 32_768,
    num_key_value_heads: 4,
    tie_word_embeddings: true,
  },
  fixed: { ...llama.fixed, no_rope_layer_interval: [4] },
  ropeKinds: ["default", "linear", "yarn"],
  metadata(config) {
    // Despite its name, a 1 says that the layer has rope.
    const { no_rope_layers } = ownFields(config, { no_rope_layers: z.array(z.int()).nullish() });
    if (no_rope_layers?.some((hasRope, layer) => Boolean(hasRope) === (layer % 4 === 3))) {
      throw unsupported("no_rope_layers", no_rope_layers, "a 0 for every fourth layer");
    }
    return contextWithinWindow(
      config,
      config.layer_types?.includes("sliding_attention") ?? !!config.use_sliding_window,
    );
  },
};

const granite: Family = {
  ...llama,
  architecture: "granite",
  fixed: WITH_BIASES,
  metadata(config) {
    const scale = positive.default(1);
    const own = ownFields(config, {
      attention_multiplier: scale,
      embedding_multiplier: scale,
      residual_multiplier: scale,
      logits_scaling: scale,
    });
    return {
      "attention.scale": own.attention_multiplier,
      embedding_scale: own.embedding_multiplier,
      residual_scale: own.residual_multiplier,
      logit_scale: own.logits_scaling,
    };
  },
};

const phi3: Family = {
  architecture: "phi3",
  defaults: {
    ...llama.defaults,
    rms_norm_eps: 1e-5,
    max_position_embeddings: 4096,
    original_max_position_embeddings: 4096,
  },
  fixed: { attention_bias: [false], hidden_act: llama.fixed.hidden_act },
  ropeKinds: ["default", "longrope"],
  partialRope: true,
  layout: phi3Layout,
  metadata(config) {
    checkHeadsFillWidth(config);
    return contextWithinWindow(config, true);
  },
  adapt(config) {
    // The first configs had other names for LongRoPE.
    const scaling = config.rope_scaling as RawConfig | null | undefined;
    if (!["su", "yarn"].includes(String(scaling?.rope_type ?? scaling?.type))) return config;
    return { ...config, rope_scaling: { ...scaling, rope_type: "longrope" } };
  },
};

const olmo2: Family = {
  architecture: "olmo2",
  defaults: { ...llama.defaults, rms_norm_eps: 1e-5 },
  fixed: { ...llama.fixed, tie_word_embeddings: [false] },
  ropeKinds: ["default", "linear", "yarn"],
  layout(config) {
    checkHeadsFillWidth(config);
    return decoderLayout(config, { norms: NORMS_AFTER, qkNorm: "together" });
  },
};

const olmo3: Family = {
  ...olmo2,
  defaults: { ...olmo2.defaults, rope_theta: 500_000, sliding_window: 4096 },
  metadata(config) {
    const base = Number(convertRope(config, olmo2).metadata["rope.freq_base"]);
    const local = localRopeBase(config, base);
    if (local !== base) throw unsupported("rope_theta of sliding_attention", local, `that of full_attention (${base})`);
    return periodicWindow(config, 4);
  },
};

const qwen2: Family = {
  architecture: "qwen2",
  defaults: { ...llama.defaults, max_position_embeddings: 32_768, sliding_window: 4096, max_window_layers: 28 },
  fixed: llama.fixed,
  ropeKinds: ["default", "linear", "yarn"],
  layout: (config) => decoderLayout(config, { qkvBias: true }),
  metadata(config) {
    checkHeadsFillWidth(config);
    return contextWithinWindow(config, qwenSlides(config));
  },
};

const qwen3: Family = {
  ...qwen2,
  architecture: "qwen3",
  defaults: { ...qwen2.defaults, head_dim: 128 },
  layout: (config) => decoderLayout(config, { qkNorm: "each" }),
  metadata: (config) => contextWithinWindow(config, qwenSlides(config)),
};

const qwen3Moe: Family = {
  ...qwen2,
  architecture: "qwen3moe",
  defaults: {
    ...qwen2.defaults,
    num_key_value_heads: 4,
    moe_intermediate_size: 768,
    num_local_experts: 128,
    num_experts_per_tok: 8,
    norm_topk_prob: false,
  },
  fixed: { ...llama.fixed, norm_topk_prob: [true], decoder_sparse_step: [1], mlp_only_layers: [[]] },
  layout(config) {
    const mlp = expertsLayout("mlp", LLAMA_MLP, config.hidden_size, expertWidthOf(config), expertsOf(config).all);
    return decoderLayout(config, { qkNorm: "each", mlp });
  },
  metadata: (config) => ({
    ...expertsOf(config).metadata,
    expert_feed_forward_length: BigInt(expertWidthOf(config)),
    ...contextWithinWindow(config, Boolean(config.use_sliding_window)),
  }),
};

const gemma: Family = {
  architecture: "gemma",
  defaults: { ...llama.defaults, max_position_embeddings: 8192, head_dim: 256, tie_word_embeddings: true },
  fixed: {
    ...NO_EXTRAS,
    // The first Gemma configs say "gelu", and mean the tanh form.
    hidden_act: [...TANH_GELU, "gelu"],
    hidden_activation: TANH_GELU,
    tie_word_embeddings: [true],
    use_bidirectional_attention: [false],
  },
  ropeKinds: ["default"],
  layout: (config) => decoderLayout(config, { normOffset: true }),
};

const GEMMA2_DEFAULTS = {
  ...gemma.defaults,
  num_attention_heads: 8,
  num_key_value_heads: 4,
  query_pre_attn_scalar: 256,
  sliding_window: 4096,
};

const gemma2: Family = {
  ...gemma,
  architecture: "gemma2",
  defaults: { ...GEMMA2_DEFAULTS, attn_logit_softcapping: 50, final_logit_softcapping: 30 },
  layout: (config) => decoderLayout(config, { normOffset: true, norms: NORMS_AROUND }),
  metadata(config) {
    checkQueryScale(config, 46);
    const cap = (field: "attn_logit_softcapping" | "final_logit_softcapping"): number => {
      if (!config[field]) throw unsupported(field, config[field], "a positive cap");
      return config[field];
    };
    return {
      ...periodicWindow(config, 2),
      attn_logit_softcapping: cap("attn_logit_softcapping"),
      final_logit_softcapping: cap("final_logit_softcapping"),
    };
  },
};

const gemma3: Family = {
  architecture: "gemma3",
  defaults: {
    ...GEMMA2_DEFAULTS,
    vocab_size: 262_208,
    max_position_embeddings: 131_072,
    rope_theta: 1_000_000,
    rope_local_base_freq: 10_000,
  },
  fixed: { ...gemma.fixed, tie_word_embeddings: [true, false], attn_logit_softcapping: [null] },
  ropeKinds: ["default", "linear"],
  layout: (config) => decoderLayout(config, { normOffset: true, norms: NORMS_AROUND, qkNorm: "each" }),
  metadata(config) {
    checkQueryScale(config, 62);
    return {
      ...periodicWindow(config, config.sliding_window_pattern ?? 6),
      "rope.freq_base_swa": localRopeBase(config, config.rope_local_base_freq),
      final_logit_softcapping: config.final_logit_softcapping ?? 0,
    };
  },
};

const gpt2: Family = {
  architecture: "gpt2",
  defaults: { tie_word_embeddings: true },
  fixed: {
    activation_function: TANH_GELU,
    scale_attn_weights: [true],
    scale_attn_by_inverse_layer_idx: [false],
    add_cross_attention: [false],
  },
  ropeKinds: [],
  layout: gpt2Layout,
  metadata: (config) => ({ "attention.layer_norm_epsilon": config.rms_norm_eps }),
  adapt: (config) => ({
    ...config,
    hidden_size: config.n_embd,
    intermediate_size: config.n_inner ?? 4 * Number(config.n_embd),
    num_hidden_layers: config.n_layer,
    num_attention_heads: config.n_head,
    max_position_embeddings: config.n_positions ?? 1024,
    rms_norm_eps: config.layer_norm_epsilon ?? 1e-5,
  }),
};

/** By the `model_type` of config.json. */
export const FAMILIES = new Map<string, Family>([
  ["llama", { ...llama, fixed: WITH_BIASES }],
  ["mistral", mistral],
  ["mixtral", mixtral],
  ["smollm3", smollm3],
  ["granite", granite],
  ["phi3", phi3],
  ["olmo2", olmo2],
  ["olmo3", olmo3],
  ["qwen2", qwen2],
  ["qwen3", qwen3],
  ["qwen3_moe", qwen3Moe],
  ["gemma", gemma],
  ["gemma2", gemma2],
  ["gemma3_text", gemma3],
  ["gemma3", { ...gemma3, adapt: (config) => ({ ...(config.text_config as RawConfig) }) }],
  ["gpt2", gpt2],
  ["qwen3_5_text", qwen35Text],
  ["qwen3_5", qwen35],
  ["lfm2", lfm2],
  ["mamba", mamba],
]);

/** llama.cpp's limit. */
const MOST_EXPERTS = 1024;

function expertsOf(config: Config): { all: number; metadata: Metadata } {
  const experts = count.max(MOST_EXPERTS);
  const own = ownFields(config, { num_experts: experts.optional(), num_local_experts: experts });
  const all = own.num_experts ?? own.num_local_experts;
  const used = ownFields(config, { num_experts_per_tok: count.max(all) }).num_experts_per_tok;
  return { all, metadata: { expert_count: BigInt(all), expert_used_count: BigInt(used) } };
}

function expertWidthOf(config: Config): number {
  return ownFields(config, { moe_intermediate_size: count }).moe_intermediate_size;
}
