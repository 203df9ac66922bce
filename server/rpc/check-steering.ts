import { hash } from "node:crypto";
import { bytesToFloats } from "../../proto/float32.js";
import {
  Region,
  type Steering,
  type TokenPrompt,
  Operation as WireOperation,
} from "../../proto/generated/faithsteer/v1/faithsteer.js";
import type { Operation } from "../engine/step.js";
import type { KeyedShift } from "../scheduling/path.js";
import { InvalidField, requireCount, requireRange } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

export interface CheckedVector {
  values: Float32Array;
  norm: number;
  digest: string;
  unit?: Float32Array;
}

const OPERATIONS: Partial<Record<WireOperation, Operation>> = {
  [WireOperation.OPERATION_UNSPECIFIED]: "add",
  [WireOperation.OPERATION_ADD]: "add",
  [WireOperation.OPERATION_ABLATE]: "ablate",
  [WireOperation.OPERATION_SET]: "set",
  [WireOperation.OPERATION_CAP]: "cap",
};
// Up to here ablation cannot lengthen a residual, however many layers it acts at.
const MOST_ABLATED = 2;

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

export function checkSteeringCount(field: string, all: { steering: Steering[] }[], { limits }: ServedModel): void {
  const length = all.reduce((total, { steering }) => total + steering.length, 0);
  requireCount(`${field}[].steering`, { length }, 0, limits.steerings);
}

/** `common` is the `steering` of a Generate request, which acts before that of each answer. */
export function checkSteering(
  field: string,
  own: Steering[],
  vectors: CheckedVector[],
  model: ServedModel,
  common: Steering[] = [],
): ShiftsFor {
  requireCount(field, own, 0, model.limits.steerings);
  const turns = new Map<number, number>();
  const parts = [...common, ...own].map((steering, index): ShiftsFor => {
    const path = index < common.length ? `steering[${index}]` : `${field}[${index - common.length}]`;
    const change = checkChange(path, steering, vectors, model);
    const fromFor = checkPositions(path, steering);
    const turn = turns.get(steering.layer) ?? 0;
    if (change) turns.set(steering.layer, turn + 1);
    return (prompt) => {
      const from = fromFor(prompt);
      return change ? [{ ...change, from, turn, key: `${change.key} ${from} ${turn}` }] : [];
    };
  });
  return (prompt) => parts.flatMap((shiftsFor) => shiftsFor(prompt)).sort((a, b) => a.from - b.from);
}

/** Gives nothing for steering that is the unsteered condition itself. */
function checkChange(
  field: string,
  steering: Steering,
  vectors: CheckedVector[],
  model: ServedModel,
): Omit<KeyedShift, "from" | "turn"> | undefined {
  const { layer, alpha, keepNorm } = steering;
  const vector = vectors[steering.vector];
  if (!vector) {
    throw new InvalidField(
      `${field}.vector`,
      `must be below ${vectors.length}, the number of vectors, got ${steering.vector}`,
    );
  }
  requireRange(`${field}.layer`, layer, 0, model.layerCount - 1);
  if (!Number.isFinite(alpha)) throw new InvalidField(`${field}.alpha`, `must be finite, got ${alpha}`);
  const operation = OPERATIONS[steering.operation];
  if (!operation) {
    throw new InvalidField(`${field}.operation`, `must be one of ADD, ABLATE, SET and CAP, got ${steering.operation}`);
  }
  const length = Math.abs(alpha) * vector.norm;
  if (operation === "ablate") requireRange(`${field}.alpha`, alpha, 0, MOST_ABLATED);
  else if (length > model.limits.shiftNorm) {
    throw new InvalidField(
      `${field}.alpha`,
      `alpha times the vector must have a length of at most ${model.limits.shiftNorm}, got ${length} with alpha ${alpha}`,
    );
  }

  const change = {
    operation,
    keepNorm,
    layer,
    alpha,
    key: `${vector.digest} ${operation} ${keepNorm} ${layer} ${alpha}`,
  };
  if (operation === "add") return length === 0 ? undefined : { ...change, vector: vector.values };
  if (vector.norm === 0) {
    throw new InvalidField(`${field}.vector`, `must have a direction for ${operation}, got a vector of length 0`);
  }
  vector.unit ??= vector.values.map((value) => value / vector.norm);
  if (operation === "ablate") return alpha === 0 ? undefined : { ...change, vector: vector.unit };
  return { ...change, vector: vector.unit, alpha: alpha * vector.norm };
}

function checkPositions(field: string, { region, firstToken }: Steering): (prompt: TokenPrompt) => number {
  if (
    firstToken === undefined ? region !== Region.REGION_RESPONSE && region !== Region.REGION_ALL : region !== undefined
  ) {
    throw new InvalidField(
      `${field}.positions`,
      `must be one of REGION_RESPONSE, REGION_ALL and a first_token, got region ${region ?? "unset"} and first_token ${firstToken ?? "unset"}`,
    );
  }
  return ({ tokens, responseStart }) => {
    if (firstToken === undefined) return region === Region.REGION_ALL ? 0 : responseStart;
    requireRange(`${field}.first_token`, firstToken, -tokens.length, tokens.length - 1);
    return firstToken < 0 ? tokens.length + firstToken : firstToken;
  };
}
