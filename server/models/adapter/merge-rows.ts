import { StartupError } from "../../startup-error.js";
import { checkedFormat } from "../convert/match-tensors.js";
import { convertNumbers } from "../convert/number-formats.js";
import type { StoredTensor } from "../convert/safetensors.js";
import { readBytes } from "../read-bytes.js";
import type { Lora } from "./read-adapter.js";

/** Adds the update to `values`, which holds these rows of the matrix: outputs, or an embedding's tokens. */
type MergeRows = (values: Float32Array, rows: number[]) => void;

/** Holds the two thin factors of one matrix, and never their product. */
export async function loadMerger({ a, b, magnitude, rank, scale, isEmbedding }: Lora): Promise<MergeRows> {
  const [down, up, lengths] = await Promise.all([readFloats(a), readFloats(b), magnitude && readFloats(magnitude)]);
  const [left, right] = isEmbedding ? [transposed(down, rank), transposed(up, up.length / rank)] : [up, down];
  const columns = right.length / rank;
  return (values, rows) => {
    for (const [index, row] of rows.entries()) {
      const weights = values.subarray(index * columns, (index + 1) * columns);
      addRows(weights, right, left.subarray(row * rank, (row + 1) * rank), scale);
      if (lengths) setLength(weights, lengths[row]);
    }
  };
}

/** Adds `scale · shares[k]` times row k of `matrix`, for every k. Four rows a pass are twice as fast as one. */
function addRows(sum: Float32Array, matrix: Float32Array, shares: Float32Array, scale: number): void {
  const columns = sum.length;
  let k = 0;
  for (; k + 4 <= shares.length; k += 4) {
    const [s0, s1, s2, s3] = shares.subarray(k, k + 4);
    for (let column = 0, at = k * columns; column < columns; column++, at++) {
      const pair = s0 * matrix[at] + s1 * matrix[at + columns];
      sum[column] += scale * (pair + (s2 * matrix[at + 2 * columns] + s3 * matrix[at + 3 * columns]));
    }
  }
  for (; k < shares.length; k++) {
    for (let column = 0; column < columns; column++) sum[column] += scale * shares[k] * matrix[k * columns + column];
  }
}

function setLength(values: Float32Array, length: number): void {
  const factor = length / Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
  for (let index = 0; index < values.length; index++) values[index] *= factor;
}

function transposed(matrix: Float32Array, rows: number): Float32Array {
  return matrix.map((_, index) => matrix[(index % rows) * (matrix.length / rows) + Math.floor(index / rows)]);
}

async function readFloats(tensor: StoredTensor): Promise<Float32Array> {
  const values = new Float32Array(tensor.shape.reduce((product, size) => product * size));
  const bytes = await readBytes(tensor.path, tensor.offset, tensor.bytes);
  convertNumbers(bytes, checkedFormat(tensor), new Uint8Array(values.buffer), "f32", values.length);
  const damaged = values.find((value) => !Number.isFinite(value));
  if (damaged !== undefined) throw new StartupError(`${tensor.name} holds ${damaged}: the adapter is damaged.`);
  return values;
}
