import type { Config } from "./config.js";
import { bias, inEveryBlock, type TensorRule, weight } from "./tensor-rule.js";

export interface DecoderQuirks {
  /** Transformers rotates a head's two halves against each other, and llama.cpp's Llama rotates neighbours. */
  interleavedRope?: boolean;
  qkvBias?: boolean;
  /** Queries and keys are normed head by head, or all heads together. */
  qkNorm?: "each" | "together";
  /** A block's norms, from the checkpoint's name to llama.cpp's. */
  norms?: Record<string, string>;
  /** The norms scale by 1 + weight. */
  normOffset?: boolean;
  /** These two replace Llama's tensors. */
  attention?(layer: number): TensorRule[];
  mlp?: TensorRule[];
}

export const NORMS_BEFORE = { input_layernorm: "attn_norm", post_attention_layernorm: "ffn_norm" };
export const NORMS_AFTER = {
  post_attention_layernorm: "post_attention_norm",
  post_feedforward_layernorm: "post_ffw_norm",
};
export const NORMS_AROUND = { ...NORMS_AFTER, input_layernorm: "attn_norm", pre_feedforward_layernorm: "ffn_norm" };

/** The tensors of Llama and its descendants, but for the output matrix. */
export function decoderLayout(config: Config, quirks: DecoderQuirks): TensorRule[] {
  const { hidden_size: width, intermediate_size: inner } = config;
  const { norms = NORMS_BEFORE, mlp = gatedMlp("mlp", LLAMA_MLP, width, inner) } = quirks;
  return [
    weight("embed_tokens", "token_embd", config.vocab_size, width),
    ...inEveryBlock(config, "layers", (layer) => [
      ...Object.entries(norms).map(([source, target]) => norm(source, target, width, quirks)),
      ...(quirks.attention?.(layer) ?? attentionLayout(config, quirks)),
      ...mlp,
    ]),
    norm("norm", "output_norm", width, quirks),
  ];
}

/** Where a row of llama.cpp's Llama lies among the rows of a checkpoint's queries or keys. */
export function interleavedRow(row: number, headSize: number): number {
  return row - (row % headSize) + ((row % headSize) >> 1) + (row & 1) * (headSize / 2);
}

/** Llama's tensors, with the biases that its config turns on. An exported model holds its vector in one of them. */
export function llamaLayout(config: Config): TensorRule[] {
  const rules = decoderLayout(config, { interleavedRope: true });
  const hasBias = ({ source }: TensorRule): unknown =>
    (config.mlp_bias && source.includes(".mlp.")) || (config.attention_bias && source.includes(".self_attn."));
  const biases = rules.filter(hasBias).map(({ source, target, shape, sourceRow }) => {
    const [from, to] = [source, target].map((name) => name.replace(/\.weight$/, ""));
    return { ...bias(from, to, shape[0]), sourceRow };
  });
  return [...rules, ...biases];
}

export function attentionLayout(config: Config, quirks: DecoderQuirks): TensorRule[] {
  const { hidden_size: width, head_dim: headSize } = config;
  const [queries, keys] = [config.num_attention_heads * headSize, config.num_key_value_heads * headSize];
  const sourceRow = quirks.interleavedRope ? (row: number): number => interleavedRow(row, headSize) : undefined;
  const rules: TensorRule[] = [
    { ...weight("self_attn.q_proj", "attn_q", queries, width), sourceRow },
    { ...weight("self_attn.k_proj", "attn_k", keys, width), sourceRow },
    weight("self_attn.v_proj", "attn_v", keys, width),
    weight("self_attn.o_proj", "attn_output", width, queries),
  ];
  if (quirks.qkvBias) {
    rules.push(bias("self_attn.q_proj", "attn_q", queries));
    rules.push(bias("self_attn.k_proj", "attn_k", keys), bias("self_attn.v_proj", "attn_v", keys));
  }
  if (quirks.qkNorm) {
    rules.push(norm("self_attn.q_norm", "attn_q_norm", quirks.qkNorm === "each" ? headSize : queries, quirks));
    rules.push(norm("self_attn.k_norm", "attn_k_norm", quirks.qkNorm === "each" ? headSize : keys, quirks));
  }
  return rules;
}

function norm(source: string, target: string, size: number, { normOffset }: DecoderQuirks): TensorRule {
  return { ...weight(source, target, size), map: normOffset ? (value) => value + 1 : undefined };
}

export type MlpNames = Record<"gate" | "up" | "down", string>;
export const LLAMA_MLP: MlpNames = { gate: "gate_proj", up: "up_proj", down: "down_proj" };
export const NUMBERED_MLP: MlpNames = { gate: "w1", up: "w3", down: "w2" };

export function gatedMlp(module: string, names: MlpNames, width: number, inner: number, suffix = ""): TensorRule[] {
  return [
    weight(`${module}.${names.gate}`, `ffn_gate${suffix}`, inner, width),
    weight(`${module}.${names.up}`, `ffn_up${suffix}`, inner, width),
    weight(`${module}.${names.down}`, `ffn_down${suffix}`, width, inner),
  ];
}

/** The router stays in f32, since rounding it can choose another expert. */
export function expertsLayout(
  module: string,
  names: MlpNames,
  width: number,
  inner: number,
  experts: number,
): TensorRule[] {
  const expert = (index: number): TensorRule[] => gatedMlp(`${module}.experts.${index}`, names, width, inner, "_exps");
  return [
    { ...weight(`${module}.gate`, "ffn_gate_inp", experts, width), exact: true },
    ...Array.from({ length: experts }, (_, index) => expert(index)).flat(),
  ];
}

/** Queries, keys and values are one matrix, and so are the MLP's gate and up projections. */
export function phi3Layout(config: Config): TensorRule[] {
  const { hidden_size: width, intermediate_size: inner } = config;
  const keys = config.num_key_value_heads * config.head_dim;
  return decoderLayout(config, {
    attention: () => [
      weight("self_attn.qkv_proj", "attn_qkv", width + 2 * keys, width),
      weight("self_attn.o_proj", "attn_output", width, width),
    ],
    mlp: [weight("mlp.gate_up_proj", "ffn_up", 2 * inner, width), weight("mlp.down_proj", "ffn_down", width, inner)],
  });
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
    ...inEveryBlock(config, "h", () => [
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
