import { z } from "zod";
import { FaithSteerError } from "../errors.js";
import { importVector } from "../exchange/import-vector.js";
import { joinLayers, layersOf, splitByLayer } from "../exchange/layers.js";
import { pickLayers, type VectorChoice } from "../exchange/pick-directions.js";
import { readValues } from "../exchange/tensor.js";
import { openTensorFile, type TensorFile } from "../exchange/tensor-file.js";
import { resolve } from "../settings.js";
import { modelOf, type SteeringVector } from "../steering-vector.js";
import { parseStamped, stamp } from "./format.js";
import { encodeTensors } from "./safetensors.js";
import { writeWhole } from "./write-whole.js";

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
});

/** Saves a vector as safetensors. The tensor `vector` is the direction, and the metadata `faithsteer` is JSON. */
export async function saveVector(path: string, vector: SteeringVector): Promise<void> {
  const { values, fewShot = {}, ...about } = vector;
  const draws = Object.entries(fewShot).flatMap(([share, all]) =>
    all.map((draw, i) => [`few-shot/${share}/${i}`, draw]),
  );
  // Copies of the main facts, for readers that only list the metadata.
  const facts = {
    model: modelOf(vector),
    layer: layersOf(vector).join(),
    alpha: about.alpha?.toString(),
    positions: about.positions,
    origin: about.origin?.file ?? `${about.method} on ${about.task}`,
  };
  const metadata = {
    ...Object.fromEntries(Object.entries(facts).filter(([, fact]) => fact !== undefined)),
    faithsteer: JSON.stringify({ ...stamp("vector"), ...about }),
  };
  const tensors = { vector: values, ...Object.fromEntries(draws) };
  await writeWhole(path, encodeTensors({ metadata, tensors }, about.layers?.length));
}

/** Opens what `saveVector` wrote, or another tool's vector: GGUF, safetensors, .npy, .npz or .pt. */
export async function loadVector(path: string, choice: VectorChoice = {}): Promise<SteeringVector> {
  resolve(choiceSchema, choice, "vector");
  const opened = await openTensorFile(path);
  const isWhole = opened.metadata?.faithsteer !== undefined && choice.tensor === undefined && choice.row === undefined;
  return isWhole ? narrow(path, readOwn(opened), choice) : importVector(opened, choice);
}

function readOwn({ file, metadata, tensors }: TensorFile): SteeringVector {
  const { format: _, version: __, ...about } = parseStamped<SteeringVector>(file, "vector", `${metadata?.faithsteer}`);
  resolve(aboutSchema, about, `${file}: faithsteer`);
  const main = tensors.find(({ name }) => name === "vector");
  if (!main) throw new FaithSteerError(`${file}: has no tensor named "vector"`);
  const vector: SteeringVector = { ...about, values: readValues(file, main) };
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
  const { task, method, positions, origin } = vector;
  return { task, method, positions, origin, ...joinLayers(parts) };
}
