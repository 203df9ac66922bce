import { hash } from "node:crypto";
import { bytesToFloats } from "../../proto/float32.js";
import { Region, type Steering, type TokenPrompt } from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { KeyedShift } from "../scheduling/path.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

export interface CheckedVector {
  values: Float32Array;
  norm: number;
  digest: string;
}

/** Steering that has been checked but for its positions, which depend on the prompt. */
export type ShiftsFor = (prompt: TokenPrompt) => KeyedShift[];

export function checkVectors(vectors: Uint8Array[], { width, limits }: ServedModel): CheckedVector[] {
  requireCount("vectors", vectors, 0, limits.steerings);
  return vectors.map((bytes, index) => {
    const field = `vectors[${index}]`;
    if (bytes.length !== 4 * width) {
      throw new InvalidField(field, `must have ${width} float32 values (the model's width), got ${bytes.length / 4}`);
    }
    const values = bytesToFloats(bytes);
    let squares = 0;
    for (let i = 0; i < width; i++) squares += values[i] ** 2;
    if (!Number.isFinite(squares)) {
      const bad = values.findIndex((value) => !Number.isFinite(value));
      throw new InvalidField(`${field}[${bad}]`, `must be finite, got ${values[bad]}`);
    }
    return { values, norm: Math.sqrt(squares), digest: hash("sha256", bytes, "base64") };
  });
}

export function checkLayers(field: string, layers: number[], least: number, { layerCount }: ServedModel): void {
  requireCount(field, layers, least, layerCount);
  for (const [index, layer] of layers.entries()) requireRange(`${field}[${index}]`, layer, 0, layerCount - 1);
}

export function checkSteering(field: string, all: Steering[], vectors: CheckedVector[], model: ServedModel): ShiftsFor {
  requireCount(field, all, 0, model.limits.steerings);
  const parts = all.map((steering, index) => checkOne(`${field}[${index}]`, steering, vectors, model));
  return (prompt) => parts.flatMap((shiftsFor) => shiftsFor(prompt)).sort((a, b) => a.from - b.from);
}

function checkOne(field: string, steering: Steering, vectors: CheckedVector[], model: ServedModel): ShiftsFor {
  const { layer, alpha, region, firstToken } = steering;
  const vector = vectors[steering.vector];
  if (!vector) {
    throw new InvalidField(
      `${field}.vector`,
      `must be below ${vectors.length}, the number of vectors, got ${steering.vector}`,
    );
  }
  requireRange(`${field}.layer`, layer, 0, model.layerCount - 1);
  if (!Number.isFinite(alpha)) throw new InvalidField(`${field}.alpha`, `must be finite, got ${alpha}`);
  const norm = Math.abs(alpha) * vector.norm;
  if (norm > model.limits.shiftNorm) {
    throw new InvalidField(
      `${field}.alpha`,
      `alpha times the vector must have a length of at most ${model.limits.shiftNorm}, got ${norm} with alpha ${alpha}`,
    );
  }
  if (
    firstToken === undefined ? region !== Region.REGION_RESPONSE && region !== Region.REGION_ALL : region !== undefined
  ) {
    throw new InvalidField(
      `${field}.positions`,
      `must be one of REGION_RESPONSE, REGION_ALL and a first_token, got region ${region ?? "unset"} and first_token ${firstToken ?? "unset"}`,
    );
  }

  return ({ tokens, responseStart }) => {
    let from = region === Region.REGION_ALL ? 0 : responseStart;
    if (firstToken !== undefined) {
      requireRange(`${field}.first_token`, firstToken, -tokens.length, tokens.length - 1);
      from = firstToken < 0 ? tokens.length + firstToken : firstToken;
    }
    // A shift of nothing is the unsteered condition itself.
    if (norm === 0) return [];
    return [{ vector: vector.values, layer, alpha, from, key: `${vector.digest} ${layer} ${alpha} ${from}` }];
  };
}
