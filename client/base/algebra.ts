import { uniformInt } from "pure-rand/distribution/uniformInt";
import { seededGenerator } from "./seeded.js";

export type Vector = Float32Array | Float64Array;

export function dot(a: Vector, b: Vector): number {
  // Four sums, because one would wait for each addition in turn.
  let [s0, s1, s2, s3] = [0, 0, 0, 0];
  let i = 0;
  for (; i + 3 < a.length; i += 4) {
    s0 += a[i] * b[i];
    s1 += a[i + 1] * b[i + 1];
    s2 += a[i + 2] * b[i + 2];
    s3 += a[i + 3] * b[i + 3];
  }
  for (; i < a.length; i++) s0 += a[i] * b[i];
  return s0 + s1 + s2 + s3;
}

export function norm(a: Vector): number {
  return Math.sqrt(dot(a, a));
}

/** 0 where either has no length. */
export function cosine(a: Vector, b: Vector): number {
  const lengths = norm(a) * norm(b);
  return lengths === 0 ? 0 : dot(a, b) / lengths;
}

/** `into += factor * a` */
export function addScaled(into: Vector, factor: number, a: Vector): void {
  for (let i = 0; i < into.length; i++) into[i] += factor * a[i];
}

export function scaled(a: Vector, factor: number): Float64Array {
  const result = new Float64Array(a.length);
  addScaled(result, factor, a);
  return result;
}

export function difference(a: Vector, b: Vector): Float64Array {
  const result = new Float64Array(a);
  addScaled(result, -1, b);
  return result;
}

/** Views of the rows that `values` holds one after another. */
export function splitRows(values: Float32Array, width: number): Float32Array[] {
  return Array.from({ length: values.length / width }, (_, row) => values.subarray(row * width, (row + 1) * width));
}

export function meanVector(rows: Vector[]): Float64Array {
  const total = new Float64Array(rows[0].length);
  for (const row of rows) addScaled(total, 1, row);
  return total.map((value) => value / rows.length);
}

export function centred(rows: Vector[]): Float64Array[] {
  const centre = meanVector(rows);
  return rows.map((row) => difference(row, centre));
}

/** A unit vector of seeded signs. */
export function randomDirection(width: number, ...seed: (string | number)[]): Float32Array {
  const generator = seededGenerator(...seed);
  return Float32Array.from({ length: width }, () => (2 * uniformInt(generator, 0, 1) - 1) / Math.sqrt(width));
}

export function concatenated(parts: Float32Array[]): Float32Array {
  const values = new Float32Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((start, part) => {
    values.set(part, start);
    return start + part.length;
  }, 0);
  return values;
}

/** `values` holds rows of that `width`, one after another. */
export function transposed(values: Float32Array, width: number): Float32Array {
  const [result, rows] = [new Float32Array(values.length), values.length / width];
  for (let row = 0; row < rows; row++) for (let i = 0; i < width; i++) result[i * rows + row] = values[row * width + i];
  return result;
}
