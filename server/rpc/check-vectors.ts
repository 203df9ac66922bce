import { hash } from "node:crypto";
import { bytesToFloats } from "../../proto/float32.js";
import { InvalidField, requireCount } from "./invalid-field.js";
import type { ServedModel } from "./served-model.js";

/** One or more rows of the model's width, all finite. */
export interface CheckedMatrix {
  values: Float32Array;
  rows: number;
  norm: number;
  digest: string;
  unit?: Float32Array;
}

// A caller sends the same matrices with each of hundreds of calls. While any call uses them they are one array, so they
// are checked once, cross to the engine once, and take their memory once. Owners share none, as with cached prompts.
const inUse = new Map<string, WeakRef<Float32Array>>();
const checked = new WeakMap<Float32Array, CheckedMatrix>();
const whenUnused = new FinalizationRegistry((key: string) => inUse.get(key)?.deref() ?? inUse.delete(key));

/** The `vectors` of one request. Each method takes the field that refers to one, for its error. */
export class RequestVectors {
  private readonly all: CheckedMatrix[];

  /** This empties `vectors`, whose bytes would keep the whole request in memory until the call ends. */
  constructor(
    vectors: Uint8Array[],
    private readonly model: ServedModel,
    owner: string,
  ) {
    requireCount("vectors", vectors, 0, model.limits.steerings);
    this.all = vectors.splice(0).map((bytes, index) => {
      const digest = hash("sha256", bytes, "base64");
      const key = `${model.width} ${digest} ${owner}`;
      const known = inUse.get(key)?.deref();
      if (known) return checked.get(known) as CheckedMatrix;
      const matrix = { ...checkMatrix(`vectors[${index}]`, bytes, model), digest };
      inUse.set(key, new WeakRef(matrix.values));
      checked.set(matrix.values, matrix);
      whenUnused.register(matrix.values, key);
      return matrix;
    });
  }

  matrix(field: string, index: number): CheckedMatrix {
    if (index < this.all.length) return this.all[index];
    throw new InvalidField(field, `must be below ${this.all.length}, the number of vectors, got ${index}`);
  }

  vector(field: string, index: number): CheckedMatrix {
    const matrix = this.matrix(field, index);
    if (matrix.rows === 1) return matrix;
    throw new InvalidField(
      `vectors[${index}]`,
      `must have ${this.model.width} float32 values (the model's width) to serve as ${field}, got ${matrix.values.length}`,
    );
  }

  /** The vector at unit length. */
  direction(field: string, index: number, purpose: string): Float32Array {
    const vector = this.vector(field, index);
    if (vector.norm === 0)
      throw new InvalidField(field, `must have a direction for ${purpose}, got a vector of length 0`);
    vector.unit ??= vector.values.map((value) => value / vector.norm);
    return vector.unit;
  }
}

function checkMatrix(field: string, bytes: Uint8Array, { width, limits }: ServedModel): Omit<CheckedMatrix, "digest"> {
  const rows = bytes.length / 4 / width;
  if (!Number.isInteger(rows) || rows < 1 || rows > limits.rank) {
    throw new InvalidField(
      field,
      `must have ${width} float32 values (the model's width), or up to ${limits.rank} rows of that many, got ${bytes.length / 4}`,
    );
  }
  const values = bytesToFloats(bytes);
  let squares = 0;
  for (let i = 0; i < values.length; i++) squares += values[i] * values[i];
  if (!Number.isFinite(squares)) {
    const bad = values.findIndex((value) => !Number.isFinite(value));
    throw new InvalidField(`${field}[${bad}]`, `must be finite, got ${values[bad]}`);
  }
  return { values, rows, norm: Math.sqrt(squares) };
}
