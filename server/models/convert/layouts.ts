import type { Config } from "./config.js";

/** One tensor of a checkpoint, and what it becomes. */
export interface TensorRule {
  /** Its name in the checkpoint, less the leading `model.` or `transformer.`. */
  source: string;
  target: string;
  /** In the checkpoint. */
  shape: number[];
  /** Transformers rotates a head's two halves against each other, and llama.cpp's Llama rotates neighbours. */
  interleaveHeadsOf?: number;
  /** GPT-2 stores its matrices input first. */
  transpose?: boolean;
  /** Gemma's norms scale by 1 + weight. */
  addOne?: boolean;
}

export interface DecoderQuirks {
  interleavedRope?: boolean;
  qkvBias?: boolean;
  qkNorm?: boolean;
  /** A norm after attention and after the MLP, as well as before. */
  sandwichNorms?: boolean;
  normOffset?: boolean;
}

export function outputRule(config: Config): TensorRule {
  return { source: "lm_head.weight", target: "output.weight", shape: [config.vocab_size, config.hidden_size] };
}

/** The tensors of Llama and its descendants, but for the output matrix. */
export function decoderLayout(config: Config, quirks: DecoderQuirks): TensorRule[] {
  const { hidden_size: width, intermediate_size: inner, head_dim: headSize } = config;
  const [queries, keys] = [config.num_attention_heads * headSize, config.num_key_value_heads * headSize];
  const norm = (source: string, target: string, size = width): TensorRule => ({
    ...weight(source, target, size),
    addOne: quirks.normOffset,
  });
  const interleaveHeadsOf = quirks.interleavedRope ? headSize : undefined;
  const block: TensorRule[] = [
    norm("input_layernorm", "attn_norm"),
    { ...weight("self_attn.q_proj", "attn_q", queries, width), interleaveHeadsOf },
    { ...weight("self_attn.k_proj", "attn_k", keys, width), interleaveHeadsOf },
    weight("self_attn.v_proj", "attn_v", keys, width),
    weight("self_attn.o_proj", "attn_output", width, queries),
    norm("post_attention_layernorm", quirks.sandwichNorms ? "post_attention_norm" : "ffn_norm"),
    weight("mlp.gate_proj", "ffn_gate", inner, width),
    weight("mlp.up_proj", "ffn_up", inner, width),
    weight("mlp.down_proj", "ffn_down", width, inner),
  ];
  if (quirks.qkvBias) {
    block.push(bias("self_attn.q_proj", "attn_q", queries));
    block.push(bias("self_attn.k_proj", "attn_k", keys), bias("self_attn.v_proj", "attn_v", keys));
  }
  if (quirks.qkNorm) {
    block.push(norm("self_attn.q_norm", "attn_q_norm", headSize), norm("self_attn.k_norm", "attn_k_norm", headSize));
  }
  if (quirks.sandwichNorms) {
    block.push(norm("pre_feedforward_layernorm", "ffn_norm"), norm("post_feedforward_layernorm", "post_ffw_norm"));
  }
  return [
    weight("embed_tokens", "token_embd", config.vocab_size, width),
    ...inEveryBlock(config, "layers", block),
    norm("norm", "output_norm"),
  ];
}

export function gpt2Layout(config: Config): TensorRule[] {
  const { hidden_size: width, intermediate_size: inner } = config;
  const norm = (source: string, target: string): TensorRule[] => [
    weight(source, target, width),
    bias(source, target, width),
  ];
  const linear = (source: string, target: string, inputs: number, outputs: number): TensorRule[] => [
    { ...weight(source, target, inputs, outputs), transpose: true },
    bias(source, target, outputs),
  ];
  return [
    weight("wte", "token_embd", config.vocab_size, width),
    weight("wpe", "position_embd", config.max_position_embeddings, width),
    ...inEveryBlock(config, "h", [
      ...norm("ln_1", "attn_norm"),
      ...linear("attn.c_attn", "attn_qkv", width, 3 * width),
      ...linear("attn.c_proj", "attn_output", width, width),
      ...norm("ln_2", "ffn_norm"),
      ...linear("mlp.c_fc", "ffn_up", width, inner),
      ...linear("mlp.c_proj", "ffn_down", inner, width),
    ]),
    ...norm("ln_f", "output_norm"),
  ];
}

function weight(source: string, target: string, ...shape: number[]): TensorRule {
  return { source: `${source}.weight`, target: `${target}.weight`, shape };
}

function bias(source: string, target: string, size: number): TensorRule {
  return { source: `${source}.bias`, target: `${target}.bias`, shape: [size] };
}

function inEveryBlock(config: Config, prefix: string, block: TensorRule[]): TensorRule[] {
  return Array.from({ length: config.num_hidden_layers }, (_, layer) =>
    block.map((rule) => ({
      ...rule,
      source: `${prefix}.${layer}.${rule.source}`,
      target: `blk.${layer}.${rule.target}`,
    })),
  ).flat();
}
