import { z } from "zod";
import { checkJson } from "../read-json.js";
import { type Config, count, type Metadata, positive, unsupported } from "./config.js";

const llama3Schema = z.object({
  factor: positive,
  low_freq_factor: positive,
  high_freq_factor: positive,
  original_max_position_embeddings: positive,
});
const ropeSchema = z.looseObject({
  rope_type: z.string().optional(),
  type: z.string().optional(),
  rope_theta: positive.optional(),
  partial_rotary_factor: positive.max(1).nullish(),
});
const stretchSchema = z.object({
  factor: z.number().min(1).nullish(),
  attention_factor: positive.nullish(),
  original_max_position_embeddings: count,
});

export type RopeKind = keyof typeof SCALINGS;

export interface RopeSupport {
  /** Empty where positions are learned. */
  ropeKinds: RopeKind[];
  /** Whether a part of each head may go unrotated. */
  partialRope?: boolean;
}

export interface Rope {
  metadata: Metadata;
  /** What each frequency is divided by, where they differ, under the name of llama.cpp's tensor. */
  divisors?: Record<string, number[]>;
}

interface Unscaled {
  config: Config;
  /** Where config.json has the settings. */
  field: string;
  settings: Record<string, unknown>;
  base: number;
  rotated: number;
}

const SCALINGS = {
  default: (): Rope => ({ metadata: {} }),
  linear: (rope: Unscaled): Rope => ({
    metadata: {
      "rope.scaling.type": "linear",
      "rope.scaling.factor": read(rope, z.object({ factor: positive })).factor,
    },
  }),
  llama3: (rope: Unscaled): Rope => ({ metadata: {}, divisors: { rope_freqs: llama3Divisors(rope) } }),
  yarn,
  longrope,
};

/** Transformers 4 writes `rope_theta` and `rope_scaling`; 5 writes `rope_parameters`, in some families by layer type. */
export function convertRope(config: Config, { ropeKinds, partialRope }: RopeSupport): Rope {
  const field = config.rope_scaling ? "rope_scaling" : "rope_parameters";
  const source = `config.json, ${field}`;
  const settings = checkJson(source, ropeSchema, config[field]?.full_attention ?? config[field] ?? {});
  const kind = (settings.rope_type ?? settings.type ?? "default") as RopeKind;
  if (!ropeKinds.includes(kind)) throw unsupported(`the type of ${field}`, kind, ropeKinds.join(", "));

  const base = checkJson(`${source}.rope_theta`, positive, settings.rope_theta ?? config.rope_theta);
  const share =
    settings.partial_rotary_factor ?? checkJson("config.json", ropeSchema, config).partial_rotary_factor ?? 1;
  if (share !== 1 && !partialRope) throw unsupported("partial_rotary_factor", share, "1");
  const rotated = Math.floor(config.head_dim * share);
  const { metadata, divisors } = SCALINGS[kind]({ config, field, settings, base, rotated });
  return { metadata: { "rope.dimension_count": BigInt(rotated), "rope.freq_base": base, ...metadata }, divisors };
}

/** The base of the sliding layers, which are never scaled. */
export function localRopeBase(config: Config, otherwise: number | undefined): number {
  const field = "rope_parameters.sliding_attention";
  const rope = checkJson(`config.json, ${field}`, ropeSchema, config.rope_parameters?.sliding_attention ?? {});
  const kind = rope.rope_type ?? rope.type ?? "default";
  if (kind !== "default") throw unsupported(`the type of ${field}`, kind, "default");
  if ((rope.partial_rotary_factor ?? 1) !== 1)
    throw unsupported("partial_rotary_factor", rope.partial_rotary_factor, "1");
  return checkJson("config.json, rope_local_base_freq", positive, rope.rope_theta ?? otherwise);
}

function read<T>({ field, settings }: Unscaled, schema: z.ZodType<T>): T {
  return checkJson(`config.json, ${field}`, schema, settings);
}

/** High frequencies stay as they are, low ones are divided by the factor, and those between are interpolated. */
function llama3Divisors(rope: Unscaled): number[] {
  const scaling = read(rope, llama3Schema);
  const { factor, low_freq_factor: low, high_freq_factor: high } = scaling;
  return Array.from({ length: rope.rotated / 2 }, (_, pair) => {
    const turns = scaling.original_max_position_embeddings / (2 * Math.PI * rope.base ** ((2 * pair) / rope.rotated));
    if (turns >= high) return 1;
    if (turns <= low) return factor;
    const kept = (turns - low) / (high - low);
    return 1 / (kept + (1 - kept) / factor);
  });
}

/** By how much the context was stretched, and from what. */
function readStretch(rope: Unscaled): { factor: number; original: number; attentionFactor?: number | null } {
  const { config, settings } = rope;
  const original_max_position_embeddings =
    config.original_max_position_embeddings ??
    settings.original_max_position_embeddings ??
    config.max_position_embeddings;
  const stretch = read({ ...rope, settings: { ...settings, original_max_position_embeddings } }, stretchSchema);
  const original = stretch.original_max_position_embeddings;
  const factor = stretch.factor ?? Math.max(1, config.max_position_embeddings / original);
  return { factor, original, attentionFactor: stretch.attention_factor };
}

/** llama.cpp reads none of these. */
const YARN_FIXED = { beta_fast: 32, beta_slow: 1, truncate: true };

function yarn(rope: Unscaled): Rope {
  for (const [name, only] of Object.entries(YARN_FIXED)) {
    const value = rope.settings[name] ?? only;
    if (value !== only) throw unsupported(`${rope.field}.${name}`, value, String(only));
  }
  const { factor, original, attentionFactor } = readStretch(rope);
  const { mscale, mscale_all_dim } = read(
    rope,
    z.object({ mscale: z.number().nullish(), mscale_all_dim: z.number().nullish() }),
  );
  const gain = (weight: number): number => 1 + 0.1 * weight * Math.log(factor);
  const wanted = attentionFactor ?? (mscale && mscale_all_dim ? gain(mscale) / gain(mscale_all_dim) : gain(1));
  return {
    metadata: {
      // Qwen's instructions add YaRN and leave max_position_embeddings as it was.
      context_length: BigInt(Math.max(rope.config.max_position_embeddings, Math.floor(factor * original))),
      "rope.scaling.type": "yarn",
      "rope.scaling.factor": factor,
      "rope.scaling.original_context_length": BigInt(original),
      // llama.cpp applies the usual gain by itself.
      "rope.scaling.attn_factor": wanted / gain(1),
    },
  };
}

/** Both sets of factors are kept, and the engine chooses when it loads the model. */
function longrope(rope: Unscaled): Rope {
  const { factor, original, attentionFactor } = readStretch(rope);
  const factors = z.array(positive).length(rope.rotated / 2);
  const { short_factor, long_factor } = read(rope, z.object({ short_factor: factors, long_factor: factors }));
  return {
    metadata: {
      "rope.scaling.original_context_length": BigInt(original),
      "rope.scaling.attn_factor": attentionFactor ?? Math.sqrt(1 + Math.log(factor) / Math.log(original)),
    },
    divisors: { rope_factors_short: short_factor, rope_factors_long: long_factor },
  };
}
