import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { prepareModel } from "../../server/models/prepare-model.js";
import { StartupError } from "../../server/startup-error.js";
import { loadCheckpointTokenizer } from "../../server/text/checkpoint-tokenizer.js";
import { COMMIT, REPO, startMockHub } from "./mock-hub.js";
import { type Files, folderWith, setEnv, useEmptyCache } from "./scratch.js";
import { adapterFiles, checkpointFiles, type Tensors, TINY, tensor } from "./tiny-checkpoint.js";

beforeEach(() => void useEmptyCache());

const prepare = (model: string) => prepareModel(model, { fastBf16: true });
const baseOf = (adapter: string) => folderWith(checkpointFiles(TINY.adapters[adapter].base, { dtype: "BF16" }));
const adapterFolder = (variation = {}, more: Files = {}, adapter = "plain") =>
  folderWith({ ...adapterFiles(adapter, baseOf(adapter), variation), ...more });

test("an adapter has its own name and digest, which follows its strength, and is merged in f16", async () => {
  const folder = adapterFolder();
  const merged = await prepare(folder);
  expect(merged).toMatchObject({ name: basename(folder), ggufPath: expect.stringContaining("-f16-") });
  const digestOf = async (model: string) => (await prepareModel(model, { fastBf16: false })).weightsDigest;
  expect(await digestOf(adapterFolder({ config: { lora_dropout: 0.5 } }))).toBe(merged.weightsDigest);
  expect(await digestOf(adapterFolder({ config: { lora_alpha: 4 } }))).not.toBe(merged.weightsDigest);
  expect(await digestOf(baseOf("plain"))).not.toBe(merged.weightsDigest);
});

test("the adapter or its base may be on the Hub, and then in the cache", async () => {
  const local = readFileSync((await prepare(adapterFolder())).ggufPath);
  const hub = await startMockHub(checkpointFiles("llama"));
  expect(readFileSync((await prepare(folderWith(adapterFiles("plain", REPO)))).ggufPath).equals(local)).toBe(true);

  Object.assign(hub, { commit: "b".repeat(40), files: adapterFiles("plain", baseOf("plain")) });
  const merged = await prepare(REPO);
  expect(merged).toMatchObject({ name: REPO, revision: hub.commit });
  expect(readFileSync(merged.ggufPath).equals(local)).toBe(true);
  setEnv({ HF_HUB_OFFLINE: "1" });
  expect(await prepare(REPO)).toEqual(merged);
});

test("an adapter that does not fit its base is refused before the base's weights are fetched", async () => {
  const hub = await startMockHub(checkpointFiles("qwen3"));
  const folder = folderWith(adapterFiles("plain", REPO, { config: { revision: COMMIT } }));
  await expect(prepare(folder)).rejects.toThrow(/is an adapter of owner\/tiny\. .* at rank 6, calls for \[128,6\]/);
  expect(hub.storageRequests).toEqual([]);
});

test("the adapter's template outranks the base model's, which serves where it has none", async () => {
  const templateWith = async (own: Files) => {
    const base = folderWith({ ...checkpointFiles("llama"), "chat_template.jinja": "of the base" });
    const { checkpointFolder } = await prepare(folderWith({ ...adapterFiles("plain", base), ...own }));
    return (await loadCheckpointTokenizer(checkpointFolder as string)).chatTemplate;
  };
  expect(await templateWith({ "tokenizer_config.json": '{"chat_template": "its own"}' })).toBe("its own");
  expect(await templateWith({ "tokenizer_config.json": "{}" })).toBe("of the base");
});

const A = "base_model.model.model.layers.0.self_attn.q_proj.lora_A.weight";
const edited = (edit: (tensors: Tensors) => unknown) => ({ edit });
const oneBlockMore = (tensors: Tensors) => {
  for (const [name, { shape }] of Object.entries(tensors)) tensors[name.replace(".0.", ".3.")] = tensor(name, shape);
};

test.each<[string, object, Files?]>([
  ['peft_type is "IA3", but FaithSteer merges only LORA. Merge it', { config: { peft_type: "IA3" } }],
  ['task_type is "SEQ_CLS"', { config: { task_type: "SEQ_CLS" } }],
  ['init_lora_weights is "pissa"', { config: { init_lora_weights: "pissa" } }],
  ["alora_invocation_tokens is [5], which FaithSteer does not follow", { config: { alora_invocation_tokens: [5] } }],
  ["use_next_years_idea is true", { config: { use_next_years_idea: true } }],
  ["use_dora is true, but", { config: { use_dora: true } }],
  ["at rank 5, calls for [5,64]", { config: { r: 5 } }],
  ["a key of rank_pattern cannot be read", { config: { rank_pattern: { "(": 2 } } }],
  ['There is no file or folder "/gone"', { config: { base_model_name_or_path: "/gone" } }],
  ["lacks lora_A of model.layers.0.self_attn.q_proj", edited((tensors) => delete tensors[A])],
  ["holds NaN: the adapter is damaged", edited((tensors) => tensors[A].values.set([Number.NaN]))],
  ["changes tensors that the base model lacks: layers.3.", edited(oneBlockMore)],
  ["its own added_tokens.json, but no tokenizer.json", {}, { "added_tokens.json": "{}" }],
])("refused: %s", async (message, variation, more) => {
  const error = await prepare(adapterFolder(variation, more)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(StartupError);
  expect(error.message).toContain(message);
});
