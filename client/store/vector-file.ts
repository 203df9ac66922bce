import { readFile } from "node:fs/promises";
import { FaithSteerError } from "../errors.js";
import type { SteeringVector } from "../steering-vector.js";
import { parseStamped, stamp } from "./format.js";
import { decodeTensors, encodeTensors } from "./safetensors.js";
import { writeWhole } from "./write-whole.js";

const FEW_SHOT_TENSOR = /^few-shot\/(.+)\/(\d+)$/;

/** Saves a vector as safetensors. The tensor `vector` is the direction, and the metadata `faithsteer` is JSON. */
export async function saveVector(path: string, { values, fewShot = {}, ...about }: SteeringVector): Promise<void> {
  const draws = Object.entries(fewShot).flatMap(([share, all]) =>
    all.map((draw, i) => [`few-shot/${share}/${i}`, draw]),
  );
  const metadata = { faithsteer: JSON.stringify({ ...stamp("vector"), ...about }) };
  await writeWhole(path, encodeTensors({ metadata, tensors: { vector: values, ...Object.fromEntries(draws) } }));
}

/** Opens what `saveVector` wrote. */
export async function loadVector(path: string): Promise<SteeringVector> {
  const bytes = await readFile(path).catch((error: Error) => {
    throw new FaithSteerError(`${path}: cannot be read (${error.message})`);
  });
  const { metadata, tensors } = decodeTensors(path, bytes);
  const { format: _, version: __, ...about } = parseStamped<SteeringVector>(path, "vector", metadata.faithsteer);
  if (!tensors.vector) throw new FaithSteerError(`${path}: has no tensor named "vector"`);
  const vector: SteeringVector = { ...about, values: tensors.vector };
  for (const [name, values] of Object.entries(tensors)) {
    const [, share, draw] = FEW_SHOT_TENSOR.exec(name) ?? [];
    if (!share) continue;
    vector.fewShot ??= {};
    vector.fewShot[share] ??= [];
    vector.fewShot[share][Number(draw)] = values;
  }
  return vector;
}
