import { steer } from "../../client/interventions/intervention.js";
import { seeded } from "../models/tiny-checkpoint.js";

const [vector, other] = ["vector", "other"].map((name) => seeded(name, [64]));

/** Three vectors, of which two share a block and one is in the last. */
export const ADDED = {
  edits: [
    steer({ layer: 0, values: vector }, 4, "all"),
    steer({ layer: 0, values: other }, -2, "all"),
    steer({ layer: 2, values: other }, 8, "all"),
  ].flatMap(({ edits }) => edits),
};

export const ABLATED = steer({ layer: 1, values: vector, operation: "ablate", everywhere: "inside" }, 1, "all");

export const TAKE_BIAS = ["llama 3", "mistral", "qwen2", "qwen2 with YaRN", "granite", "gpt2"];
export const TAKE_PROJECTION = [
  ...["llama 3", "mistral", "qwen2", "granite", "gpt2", "mixtral", "smollm3", "qwen3", "qwen3 moe"],
  ...["qwen3.5", "qwen3.5 with an image encoder", "mamba"],
];

const BOTH = [true, true];
/** Whether a bias is refused for a GGUF and for a folder, and whether a projection is. */
export const REFUSED = {
  smollm3: [[true, false], false],
  ...Object.fromEntries(
    ["qwen3", "qwen3 moe", "phi 3", "qwen3.5", "lfm2", "mamba"].map((name) => [name, [BOTH, false]]),
  ),
  ...Object.fromEntries(["gemma", "gemma 2", "gemma 3", "olmo 2", "olmo 3"].map((name) => [name, [BOTH, true]])),
};
