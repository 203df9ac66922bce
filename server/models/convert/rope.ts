import { z } from "zod";
import { checkJson } from "../read-json.js";
import { type Config, type Metadata, unsupported } from "./config.js";

const positive = z.number().positive();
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
  partial_rotary_factor: z.literal(1).nullish(),
});

export type RopeKind = "default" | "linear" | "llama3";

export interface Rope {
  metadata: Metadata;
  /** What each frequency is divided by, where they differ. */
  divisors?: number[];
}

/** Transformers 4 writes `rope_theta` and `rope_scaling`; 5 writes `rope_parameters`, for Gemma 3 by layer type. */
export function convertRope(config: Config, kinds: RopeKind[]): Rope {
  const field = config.rope_scaling ? "rope_scaling" : "rope_parameters";
  const source = `config.json, ${field}`;
  const settings = config[field] ?? {};
  const rope = checkJson(source, ropeSchema, settings.full_attention ?? settings);
  const kind = rope.rope_type ?? rope.type ?? "default";
  if (!kinds.includes(kind as RopeKind)) throw unsupported(`the type of ${field}`, kind, kinds.join(", "));

  const base = checkJson(`${source}.rope_theta`, positive, rope.rope_theta ?? config.rope_theta);
  const metadata: Metadata = { "rope.dimension_count": BigInt(config.head_dim), "rope.freq_base": base };
  if (kind === "linear") {
    metadata["rope.scaling.type"] = "linear";
    metadata["rope.scaling.factor"] = checkJson(source, z.object({ factor: positive }), rope).factor;
  }
  if (kind !== "llama3") return { metadata };
  return { metadata, divisors: llama3Divisors(base, config.head_dim, checkJson(source, llama3Schema, rope)) };
}

/** The base of Gemma 3's sliding layers, which are never scaled. */
export function localRopeBase(config: Config): number {
  const field = "rope_parameters.sliding_attention";
  const rope = checkJson(`config.json, ${field}`, ropeSchema, config.rope_parameters?.sliding_attention ?? {});
  const kind = rope.rope_type ?? rope.type ?? "default";
  if (kind !== "default") throw unsupported(`the type of ${field}`, kind, "default");
  return checkJson("config.json, rope_local_base_freq", positive, rope.rope_theta ?? config.rope_local_base_freq);
}

/** Waves that turn often within the original context stay, slow ones are stretched, and those between are blended. */
function llama3Divisors(base: number, headSize: number, scaling: z.infer<typeof llama3Schema>): number[] {
  const { factor, low_freq_factor: low, high_freq_factor: high } = scaling;
  return Array.from({ length: headSize / 2 }, (_, pair) => {
    const turns = scaling.original_max_position_embeddings / (2 * Math.PI * base ** ((2 * pair) / headSize));
    if (turns >= high) return 1;
    if (turns <= low) return factor;
    const kept = (turns - low) / (high - low);
    return 1 / (kept + (1 - kept) / factor);
  });
}
