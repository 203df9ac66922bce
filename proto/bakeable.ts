// Which architectures can take an edit into their weights. The client checks this before a run, and the server bakes.

export type Baking = "bias" | "projection";
export type ModelFormat = "gguf" | "folder";

/** Their blocks end with the MLP's down projection, and a runtime reads a bias there. Qwen2 is relabelled as Llama. */
const TAKE_BIAS = ["llama", "qwen2", "granite", "gpt2"];
/** No norm follows the matrices that write to their residual, and their embedding can be untied. */
const TAKE_PROJECTION = [...TAKE_BIAS, "smollm3", "phi3", "qwen3", "qwen3moe", "qwen35", "lfm2", "mamba"];

const USUAL_NODES = { embedding: "embd", middle: "ffn_inp" };
/** llama.cpp's names for the residual before the first block, and between attention and the MLP. Phi-3 and LFM2 have none. */
export const INSIDE_NODES = new Map<string, { embedding: string; middle?: string }>([
  ...["llama", "qwen2", "granite", "smollm3", "qwen3", "qwen3moe"].map((name) => [name, USUAL_NODES] as const),
  ["gpt2", { embedding: "inpL", middle: "ffn_inp" }],
  ["qwen35", { embedding: "model.input_embed", middle: "attn_residual" }],
  ["mamba", { embedding: "embd" }],
]);

/** `architecture` is llama.cpp's name. It has no bias for SmolLM3, but Transformers has one. */
export function canBake(architecture: string, baking: Baking, format: ModelFormat): boolean {
  if (baking === "projection") return TAKE_PROJECTION.includes(architecture);
  return TAKE_BIAS.includes(architecture) || (architecture === "smollm3" && format === "folder");
}

/** What is done to the weights. */
export interface WeightChange {
  /** What is added to each of these blocks' outputs. */
  biases: Map<number, Float32Array>;
  /** A unit vector that is projected out of everything that writes to the residual. */
  direction?: Float32Array;
}
