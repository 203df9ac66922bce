import { join } from "node:path";
import { StartupError } from "../../startup-error.js";
import { textWeightName } from "../convert/match-tensors.js";
import { listTensors, type StoredTensor } from "../convert/safetensors.js";
import {
  ADAPTER_CONFIG,
  ADAPTER_WEIGHTS,
  type AdapterConfig,
  MERGE_IT,
  readAdapterConfig,
  strengthOf,
} from "./adapter-config.js";

/** The weight gains `scale · b · a`. */
export interface Lora {
  a: StoredTensor;
  b: StoredTensor;
  rank: number;
  scale: number;
  /** An embedding gains the transpose. */
  isEmbedding: boolean;
  /** DoRA then brings each output's weights to this length. */
  magnitude?: StoredTensor;
}

/** The keys of its maps are the names of the base model's tensors. */
export interface Adapter {
  path: string;
  config: AdapterConfig;
  loras: Map<string, Lora>;
  /** Tensors that it holds whole: `modules_to_save`, trained biases, and embeddings that were resized. */
  replacements: Map<string, StoredTensor>;
}

const LORA_PART = /^(.+)\.lora_(?:([AB])\.weight|embedding_([AB])|(magnitude)_vector(?:\.weight)?)$/;

export async function readAdapter(folder: string): Promise<Adapter> {
  const path = join(folder, ADAPTER_WEIGHTS);
  const config = await readAdapterConfig(folder);
  const replacements = new Map<string, StoredTensor>();
  const modules = new Map<string, Record<string, StoredTensor>>();
  for (const tensor of await listTensors(path)) {
    const inModel = tensor.name.replace(/^base_model\.model\./, "");
    const name = textWeightName(inModel);
    if (!name) continue;
    const [, module, ...part] = LORA_PART.exec(inModel) ?? [];
    if (module) modules.set(module, { ...modules.get(module), [part.join("")]: tensor });
    else replacements.set(name.replace(".base_layer.", "."), tensor);
  }
  if (modules.size === 0) {
    throw new StartupError(`${path} has no lora_A or lora_B tensor of a text model, so it would not change one.`);
  }
  const loras = new Map(
    [...modules].map(([module, parts]) => [`${textWeightName(module)}.weight`, loraOf(module, parts, config)]),
  );
  return { path, config, loras, replacements };
}

function loraOf(module: string, { A: a, B: b, magnitude }: Record<string, StoredTensor>, config: AdapterConfig): Lora {
  if (!a || !b) throw new StartupError(`${ADAPTER_WEIGHTS} lacks lora_${a ? "B" : "A"} of ${module}.`);
  if (Boolean(magnitude) !== Boolean(config.use_dora)) {
    throw new StartupError(
      `${ADAPTER_CONFIG}: use_dora is ${!magnitude}, but ${module} has ${magnitude ? "a" : "no"} lora_magnitude_vector.`,
    );
  }
  const isEmbedding = a.name.endsWith("embedding_A");
  if (isEmbedding && magnitude) {
    throw new StartupError(`FaithSteer does not follow use_dora on an embedding, such as ${module}. ${MERGE_IT}`);
  }
  return { a, b, magnitude, isEmbedding, ...strengthOf(config, module) };
}
