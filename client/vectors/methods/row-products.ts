// A matrix's products with a vector. Four rows share each trip through the vector, which halves the time.
// The loops use plain variables, since V8 boxes numbers that come from destructuring.
import { addScaled, dot } from "../../base/algebra.js";

type Row = Float64Array;

/** Each row's dot product with the vector. */
export function project(rows: Row[], vector: Row): Float64Array {
  const products = new Float64Array(rows.length);
  let row = 0;
  for (; row + 4 <= rows.length; row += 4) {
    products.set(dotFour(rows[row], rows[row + 1], rows[row + 2], rows[row + 3], vector), row);
  }
  for (; row < rows.length; row++) products[row] = dot(rows[row], vector);
  return products;
}

/** `into += Σ factors[i] * rows[i]` */
export function addCombination(into: Row, factors: Float64Array, rows: Row[]): void {
  let row = 0;
  for (; row + 4 <= rows.length; row += 4) {
    addFour(into, factors.subarray(row), rows[row], rows[row + 1], rows[row + 2], rows[row + 3]);
  }
  for (; row < rows.length; row++) addScaled(into, factors[row], rows[row]);
}

function dotFour(a: Row, b: Row, c: Row, d: Row, vector: Row): number[] {
  let withA = 0;
  let withB = 0;
  let withC = 0;
  let withD = 0;
  for (let i = 0; i < vector.length; i++) {
    const value = vector[i];
    withA += a[i] * value;
    withB += b[i] * value;
    withC += c[i] * value;
    withD += d[i] * value;
  }
  return [withA, withB, withC, withD];
}

function addFour(into: Row, factors: Float64Array, a: Row, b: Row, c: Row, d: Row): void {
  const ofA = factors[0];
  const ofB = factors[1];
  const ofC = factors[2];
  const ofD = factors[3];
  for (let i = 0; i < into.length; i++) into[i] += ofA * a[i] + ofB * b[i] + (ofC * c[i] + ofD * d[i]);
}
