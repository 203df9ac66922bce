interface Preset {
  hubId: string;
  paperName: string;
  layer: number;
  /** By method, in the units of `scale: paper`. */
  alpha: Record<string, number>;
}

const alphas = (unitVectors: number): Record<string, number> => ({
  caa: 1,
  pca: unitVectors,
  toppc: unitVectors,
  iti: unitVectors,
});

// Layers are Appendix C's and α* is Table 6's. That table has no row for Gemma-2B, which takes the appendix's rule:
// 20 for every model but Gemma-7B.
const PRESETS: Preset[] = [
  { hubId: "meta-llama/Llama-2-7b-hf", paperName: "Llama-2-7B", layer: 13, alpha: alphas(20) },
  { hubId: "meta-llama/Llama-2-7b-chat-hf", paperName: "Llama-2-7B-chat", layer: 13, alpha: alphas(20) },
  { hubId: "meta-llama/Llama-2-13b-chat-hf", paperName: "Llama-2-13B-chat", layer: 14, alpha: alphas(20) },
  { hubId: "Qwen/Qwen2.5-7B-Instruct", paperName: "Qwen2.5-7B", layer: 17, alpha: alphas(20) },
  { hubId: "google/gemma-2b", paperName: "Gemma-2B", layer: 10, alpha: alphas(20) },
  { hubId: "google/gemma-7b", paperName: "Gemma-7B", layer: 17, alpha: alphas(2) },
];

/** The paper's operating point for a Hub id, in any letter case and at any revision. */
export function findPreset(model: string): Preset | undefined {
  const id = model.split("@")[0].toLowerCase();
  return PRESETS.find(({ hubId }) => hubId.toLowerCase() === id);
}
