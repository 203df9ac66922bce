import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { z } from "zod";
import { floatsToBytes } from "../../../proto/float32.js";
import { resolve } from "../../base/check-input.js";
import { FaithSteerError } from "../../base/errors.js";
import { parseStamped, stamp } from "../../base/format.js";
import { mapValues } from "../../base/records.js";
import { writeWhole } from "../../base/write-whole.js";
import { joinLayers, layersOf, splitByLayer } from "../layers.js";
import { withOutputScaled } from "../low-rank.js";
import { actionOf, nameAction, OPERATIONS } from "../operations.js";
import { modelOf, type SteeringVector, upgradeCalibration } from "../steering-vector.js";
import { importVector } from "./import-vector.js";
import { pickLayers, type VectorChoice } from "./pick-directions.js";
import { readFeature } from "./sae-feature.js";
import { encodeTensors } from "./safetensors.js";
import { readValues } from "./tensor.js";
import { openTensorFile, type TensorFile } from "./tensor-file.js";

const FEW_SHOT_TENSOR = /^few-shot\/(.+%)\/(\d{1,3})$/;

const index = z.int().min(0);
const choiceSchema = z
  .strictObject({ layer: index, layers: z.tuple([index, index]), tensor: z.string(), row: index })
  .partial()
  .refine(({ layer, layers }) => layer === undefined || !layers, "must have layer or layers, not both")
  .refine(({ layers }) => !layers || layers[0] <= layers[1], "layers must ascend");
const aboutSchema = z.object({
  task: z.string(),
  method: z.string(),
  layer: index,
  layers: z.array(index).min(2).optional(),
  alpha: z.number().optional(),
  positions: z.enum(["response", "all"]).optional(),
  operation: z.enum(OPERATIONS).optional(),
  everywhere: z.literal([true, false, "inside"]).optional(),
  keepNorm: z.boolean().optional(),
  reduce: z.boolean().optional(),
  lowRank: z.object({ rank: index.min(1), relu: z.boolean().optional() }).optional(),
  when: z.object({ layer: index, threshold: z.number() }).optional(),
  systemPrompt: z.string().optional(),
  system: z.string().optional(),
});

/** Saves a vector as safetensors. The tensor `vector` is the direction, and the metadata `faithsteer` is JSON. */
export function saveVector(path: string, vector: SteeringVector): Promise<void> {
  return writeWhole(path, encodeVector(vector));
}

/** `calibratedFrom` is the hash of the file that this one gives an α*. */
export function encodeVector(vector: SteeringVector, calibratedFrom?: string): Buffer {
  const { values, fewShot = {}, when, ...rest } = vector;
  const about = { ...rest, when: when && { ...when, direction: [...when.direction] } };
  const draws = Object.entries(fewShot).flatMap(([share, all]) =>
    all.map((draw, i) => [`few-shot/${share}/${i}`, draw]),
  );
  // Copies of the main facts, for readers that only list the metadata.
  const facts = {
    model: modelOf(vector),
    layer: layersOf(vector).join(),
    alpha: about.alpha?.toString(),
    positions: about.positions,
    operation: nameAction(vector) || undefined,
    origin: about.origin?.file ?? `${about.method} on ${about.task}`,
  };
  const faithsteer = JSON.stringify({ ...stamp("vector"), ...about });
  const tensors: Record<string, Float32Array> = { vector: values, ...Object.fromEntries(draws) };
  const checksum = checksumOf(
    faithsteer,
    Object.entries(tensors).map(([name, all]) => ({ name, bytes: floatsToBytes(all) })),
  );
  const given = Object.entries({ ...facts, faithsteer, checksum, calibratedFrom });
  const metadata = Object.fromEntries(given.filter(([, fact]) => fact !== undefined)) as Record<string, string>;
  return encodeTensors({ metadata, tensors }, about.layers?.length);
}

/** By name, since another writer of the format may store the tensors in another order. */
function checksumOf(about: string, tensors: { name: string; bytes: Uint8Array }[]): string {
  const parts = tensors.map(({ name, bytes }) => `${name} ${hash("sha256", bytes)}`);
  return hash("sha256", JSON.stringify([about, ...parts.sort()]));
}

/** Where a loaded vector came from: the file that was named, and the one that was read. */
export interface Source {
  named: string;
  sha256: string;
  file: string;
  vector: SteeringVector;
}

// Keyed by the values, which the copies of a vector share. A path in the vector itself would be stored with it.
const sources = new WeakMap<Float32Array, Source>();

export function sourceOf({ values }: SteeringVector): Source | undefined {
  return sources.get(values);
}

/** The vector and its draws, pointing the other way. */
export function negated(vector: SteeringVector): SteeringVector {
  const turn = (values: Float32Array): Float32Array => withOutputScaled({ ...vector, values }, () => -1);
  const values = turn(vector.values);
  const source = sourceOf(vector);
  if (source) sources.set(values, source);
  return { ...vector, values, fewShot: vector.fewShot && mapValues(vector.fewShot, (draws) => draws.map(turn)) };
}

/** No command changes its input, so a vector that is calibrated in its own run folder gets its α* in this file. */
export function calibratedFile(path: string): string {
  return path.replace(/\.safetensors$/, "").concat(".calibrated.safetensors");
}

/** Opens what `saveVector` wrote, or another tool's vector: GGUF, safetensors, .npy, .npz, .pt or .svec. */
export async function loadVector(path: string, choice: VectorChoice = {}): Promise<SteeringVector> {
  resolve(choiceSchema, choice, "vector");
  const feature = await readFeature(path, choice);
  if (feature) return feature;
  const named = await openTensorFile(path);
  const beside = existsSync(calibratedFile(path)) ? await openTensorFile(calibratedFile(path)) : undefined;
  const opened = beside?.metadata?.calibratedFrom === named.sha256 ? beside : named;
  const isWhole = opened.metadata?.faithsteer !== undefined && choice.tensor === undefined && choice.row === undefined;
  const vector = isWhole ? narrow(path, readOwn(opened), choice) : await importVector(named, choice);
  sources.set(vector.values, { named: path, sha256: named.sha256, file: opened.file, vector: { ...vector } });
  return vector;
}

function readOwn({ file, metadata, tensors }: TensorFile): SteeringVector {
  if (metadata?.checksum && metadata.checksum !== checksumOf(metadata.faithsteer, tensors)) {
    throw new FaithSteerError(
      `${file}: damaged or edited: it does not match its checksum. Repeat the command that made it, or take the values as they are with --tensor vector and --layer.`,
    );
  }
  const { format: _, version: __, ...about } = parseStamped<SteeringVector>(file, "vector", `${metadata?.faithsteer}`);
  resolve(aboutSchema, about, `${file}: faithsteer`);
  const main = tensors.find(({ name }) => name === "vector");
  if (!main) throw new FaithSteerError(`${file}: has no tensor named "vector"`);
  const vector: SteeringVector = { ...about, values: readValues(file, main) };
  if (about.when) vector.when = { ...about.when, direction: Float32Array.from(about.when.direction) };
  if (about.calibration) vector.calibration = upgradeCalibration(about.calibration);
  for (const tensor of tensors) {
    const [, share, draw] = FEW_SHOT_TENSOR.exec(tensor.name) ?? [];
    if (!share) continue;
    vector.fewShot ??= {};
    vector.fewShot[share] ??= [];
    vector.fewShot[share][Number(draw)] = readValues(file, tensor);
  }
  return vector;
}

/** With fewer layers it is another vector, for which the stored α* does not hold. */
function narrow(file: string, vector: SteeringVector, choice: VectorChoice): SteeringVector {
  const parts = pickLayers(file, splitByLayer(vector), choice);
  if (parts.length === layersOf(vector).length) return vector;
  const { task, method, positions, origin, reduce, when, systemPrompt, system } = vector;
  return {
    task,
    method,
    positions,
    origin,
    reduce,
    when,
    systemPrompt,
    system,
    ...actionOf(vector),
    ...joinLayers(parts),
  };
}
