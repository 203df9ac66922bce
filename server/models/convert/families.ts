import { checkQueryScale, contextWithinWindow, periodicWindow, qwenSlides } from "./attention.js";
import { type Config, type Metadata, type RawConfig, unsupported } from "./config.js";
import { decoderLayout, gpt2Layout, type TensorRule } from "./layouts.js";
import { localRopeBase, type RopeKind } from "./rope.js";

export interface Family {
  /** llama.cpp's name for it. */
  architecture: string;
  /** What Transformers assumes for a field that a config leaves out. */
  defaults: RawConfig;
  /** Fields for which llama.cpp has no setting, with the values that it computes. */
  fixed: Record<string, unknown[]>;
  /** Empty where positions are learned. */
  ropeKinds: RopeKind[];
  layout(config: Config): TensorRule[];
  metadata?(config: Config): Metadata;
  /** Brings a config of another shape into Llama's. */
  adapt?(config: RawConfig): RawConfig;
}

const NO_EXTRAS = { attention_bias: [false], mlp_bias: [false], partial_rotary_factor: [1] };
const TANH_GELU = ["gelu_pytorch_tanh", "gelu_new"];

const llama: Family = {
  architecture: "llama",
  defaults: { rms_norm_eps: 1e-6, rope_theta: 10_000, max_position_embeddings: 2048, tie_word_embeddings: false },
  fixed: { ...NO_EXTRAS, hidden_act: ["silu", "swish"], rope_interleaved: [false] },
  ropeKinds: ["default", "linear", "llama3"],
  layout: (config) => decoderLayout(config, { interleavedRope: true }),
};

const mistral: Family = {
  ...llama,
  defaults: { ...llama.defaults, max_position_embeddings: 131_072, num_key_value_heads: 8, sliding_window: 4096 },
  metadata: (config) => contextWithinWindow(config, true),
};

const qwen2: Family = {
  architecture: "qwen2",
  defaults: { ...llama.defaults, max_position_embeddings: 32_768, sliding_window: 4096, max_window_layers: 28 },
  fixed: llama.fixed,
  ropeKinds: ["default", "linear"],
  layout: (config) => decoderLayout(config, { qkvBias: true }),
  metadata(config) {
    const headSize = config.hidden_size / config.num_attention_heads;
    if (config.head_dim !== headSize) throw unsupported("head_dim", config.head_dim, `width / heads (${headSize})`);
    return contextWithinWindow(config, qwenSlides(config));
  },
};

const qwen3: Family = {
  ...qwen2,
  architecture: "qwen3",
  defaults: { ...qwen2.defaults, head_dim: 128 },
  layout: (config) => decoderLayout(config, { qkNorm: true }),
  metadata: (config) => contextWithinWindow(config, qwenSlides(config)),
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
  layout: (config) => decoderLayout(config, { normOffset: true, sandwichNorms: true }),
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
  layout: (config) => decoderLayout(config, { normOffset: true, sandwichNorms: true, qkNorm: true }),
  metadata(config) {
    checkQueryScale(config, 62);
    return {
      ...periodicWindow(config, config.sliding_window_pattern ?? 6),
      "rope.freq_base_swa": localRopeBase(config),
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
  ["llama", llama],
  ["mistral", mistral],
  ["qwen2", qwen2],
  ["qwen3", qwen3],
  ["gemma", gemma],
  ["gemma2", gemma2],
  ["gemma3_text", gemma3],
  ["gemma3", { ...gemma3, adapt: (config) => ({ ...(config.text_config as RawConfig) }) }],
  ["gpt2", gpt2],
]);
