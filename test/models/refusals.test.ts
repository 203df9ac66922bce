import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { prepareModel } from "../../server/models/prepare-model.js";
import { StartupError } from "../../server/startup-error.js";
import { type Files, folderWith, useEmptyCache } from "./scratch.js";
import { checkpointFiles, type Tensors, tensor } from "./tiny-checkpoint.js";

beforeEach(() => void useEmptyCache());

async function refusalOf(path: string, options = {}) {
  const error = await prepareModel(path, { fastBf16: false, ...options }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(StartupError);
  return error.message;
}

test.each([
  ["llama", { model_type: "gpt_oss" }, 'model_type is "gpt_oss", but FaithSteer converts only llama, mistral,'],
  ["llama", { model_type: "gemma3n_text" }, "it has several residual streams"],
  ["llama", { quantization_config: { quant_method: "awq" } }, "quantised with awq"],
  ["llama", { rope_scaling: { type: "dynamic", factor: 2 } }, 'the type of rope_scaling is "dynamic"'],
  ["llama", { rope_scaling: { rope_type: "llama3", factor: 8 } }, "rope_scaling: low_freq_factor is missing"],
  ["llama", { rope_parameters: { partial_rotary_factor: 0.5 } }, "partial_rotary_factor is 0.5"],
  ["llama", { hidden_act: "relu" }, 'hidden_act is "relu"'],
  ["mistral", { attention_bias: true }, "attention_bias is true"],
  ["smollm3", { mlp_bias: true }, "mlp_bias is true"],
  ["llama", { hidden_size: "64" }, 'hidden_size is "64"'],
  ["llama", { intermediate_size: 128 }, "has shape [96,64], but config.json calls for [128,64]"],
  ["llama", { num_key_value_heads: 3 }, "num_key_value_heads is 3"],
  ["llama 3", { tie_word_embeddings: false }, "lacks tensors that its config.json calls for: lm_head.weight"],
  ["qwen2", { rope_parameters: { rope_type: "longrope" } }, 'the type of rope_parameters is "longrope"'],
  ["qwen2", { rope_scaling: { rope_type: "yarn", factor: 4, beta_fast: 16 } }, "rope_scaling.beta_fast is 16"],
  ["smollm3", { no_rope_layers: [1, 0, 1, 0] }, "no_rope_layers is [1,0,1,0]"],
  ["phi 4 mini", { partial_rotary_factor: 0.5 }, "short_factor"],
  ["olmo 2", { tie_word_embeddings: true }, "tie_word_embeddings is true"],
  ["mixtral", { num_experts_per_tok: 4 }, "num_experts_per_tok is 4"],
  ["qwen3 moe", { norm_topk_prob: false }, "norm_topk_prob is false"],
  ["qwen3 moe", { mlp_only_layers: [1] }, "mlp_only_layers is [1]"],
  ["qwen2", { head_dim: 32 }, "head_dim is 32"],
  ["gemma", { tie_word_embeddings: false }, "tie_word_embeddings is false"],
  ["gemma", { hidden_activation: "gelu" }, 'hidden_activation is "gelu"'],
  ["gemma 2", { query_pre_attn_scalar: 16 }, "query_pre_attn_scalar is 16, but FaithSteer converts only 32"],
  ["gemma 2", { final_logit_softcapping: null }, "final_logit_softcapping is null"],
  ["gemma 3", { attn_logit_softcapping: 50 }, "attn_logit_softcapping is 50"],
  ["gemma 3", { use_bidirectional_attention: true }, "use_bidirectional_attention is true"],
  ["gemma 3", { layer_types: ["full_attention", "sliding_attention", "full_attention"] }, "layer_types is"],
  ["gpt2", { scale_attn_by_inverse_layer_idx: true }, "scale_attn_by_inverse_layer_idx is true"],
])("%s with %j is refused by name", async (model, config, message) => {
  expect(await refusalOf(folderWith(checkpointFiles(model, { config })))).toContain(message);
});

const NORM = "model.norm.weight";
const BIAS = "model.layers.0.self_attn.o_proj.bias";

test.each<[string, (tensors: Tensors) => unknown]>([
  [`does not convert for llama: ${BIAS}`, (tensors) => Object.assign(tensors, { [BIAS]: tensor(BIAS, [64]) })],
  ["lacks tensors that its config.json calls for: norm.weight", (tensors) => delete tensors[NORM]],
  [`${NORM} is stored as I32`, (tensors) => Object.assign(tensors[NORM], { dtype: "I32" })],
  [`${NORM} has 4 bytes`, (tensors) => Object.assign(tensors[NORM], { values: new Float32Array(1) })],
  ["lm_head.weight holds NaN", (tensors) => tensors["lm_head.weight"].values.set([Number.NaN])],
])("tensors: %s", async (message, edit) => {
  expect(await refusalOf(folderWith(checkpointFiles("llama", { edit })))).toContain(message);
});

const LLAMA = checkpointFiles("llama");
const without = (files: Files, name: string) =>
  Object.fromEntries(Object.entries(files).filter(([key]) => key !== name));

test.each<[string, Files]>([
  ["has no tokenizer.json", without(LLAMA, "tokenizer.json")],
  ["pickled weights", { ...without(LLAMA, "model.safetensors"), "pytorch_model.bin": "" }],
  ["config.json is not valid JSON", { ...LLAMA, "config.json": "{" }],
  ["run git lfs pull", { ...LLAMA, "model.safetensors": "version 1 of a pointer file" }],
  ["is cut short", { ...LLAMA, "model.safetensors": LLAMA["model.safetensors"].slice(0, -1) }],
  ["model-2-of-2.safetensors is missing", without(checkpointFiles("llama", { shards: 2 }), "model-2-of-2.safetensors")],
  ["tiny-00002-of-00002.gguf is missing", { "tiny-00001-of-00002.gguf": "GGUF" }],
  ["has 2 GGUF models", { "a.gguf": "GGUF", "b.gguf": "GGUF" }],
])("files: %s", async (message, files) => {
  expect(await refusalOf(folderWith(files))).toContain(message);
});

test("a file must be a GGUF, and then takes no --precision", async () => {
  const folder = folderWith({ ...LLAMA, "tiny.gguf": "GGUF" });
  expect(await refusalOf(join(folder, "model.safetensors"))).toContain("is not a GGUF file");
  expect(await refusalOf(join(folder, "tiny.gguf"), { precision: "f32" })).toContain("--precision f32 is for");
});
