import { readSync } from "node:fs";
import { open } from "node:fs/promises";
import { StartupError } from "../../startup-error.js";
import type { GgufTensor } from "./gguf-header.js";
import type { MatchedTensor } from "./match-tensors.js";
import { convertNumbers, FORMATS, firstNonFiniteHalf, type Precision } from "./number-formats.js";

const F16_MAX = 65_504;
const CHUNK_NUMBERS = 1 << 20;

/** Norms and biases are f32 at any precision, as llama.cpp needs. */
export function targetOf({ rule }: MatchedTensor, precision: Precision): GgufTensor {
  const shape = rule.transpose ? rule.shape.toReversed() : rule.shape;
  return { name: rule.target, shape, format: shape.length === 1 ? "f32" : precision };
}

/** Yields the tensor's GGUF data, a few rows at a time. A chunk is valid only until the next is asked for. */
export async function* convertTensor(tensor: MatchedTensor, target: GgufTensor): AsyncGenerator<Uint8Array> {
  const { rule, stored, format } = tensor;
  const [rows, columns = 1] = target.shape;
  const headSize = rule.interleaveHeadsOf ?? 1;
  const chunkRows = Math.min(rows, Math.ceil(CHUNK_NUMBERS / columns / headSize) * headSize);
  const [input, floats, output] = [format, "f32" as const, target.format].map(
    (kind) => new Uint8Array(chunkRows * columns * FORMATS[kind].bytes),
  );
  const values = new Float32Array(floats.buffer);
  const file = await open(stored.path);
  try {
    for (let first = 0; first < rows; first += chunkRows) {
      const rowCount = Math.min(chunkRows, rows - first);
      const count = rowCount * columns;
      (rule.transpose ? readColumns : readRows)(file.fd, tensor, first, rowCount, input);
      if (format === target.format && !rule.addOne) {
        yield input.subarray(0, count * FORMATS[format].bytes);
        continue;
      }
      convertNumbers(input, format, floats, "f32", count);
      if (rule.addOne) for (let index = 0; index < count; index++) values[index] += 1;
      convertNumbers(floats, "f32", output, target.format, count);
      if (target.format === "f16") checkFitsF16(stored.name, values, new Uint16Array(output.buffer, 0, count));
      yield output.subarray(0, count * FORMATS[target.format].bytes);
    }
  } finally {
    await file.close();
  }
}

function readRows(fd: number, tensor: MatchedTensor, first: number, count: number, into: Uint8Array): void {
  const { stored, rule } = tensor;
  const rowBytes = stored.bytes / stored.shape[0];
  readSync(fd, into, 0, count * rowBytes, stored.offset + first * rowBytes);
  const headSize = rule.interleaveHeadsOf;
  if (!headSize) return;
  for (let head = 0; head < count; head += headSize) {
    const halves = into.slice(head * rowBytes, (head + headSize) * rowBytes);
    for (let row = 0; row < headSize; row++) {
      const source = (row >> 1) + (row & 1) * (headSize / 2);
      into.set(halves.subarray(source * rowBytes, (source + 1) * rowBytes), (head + row) * rowBytes);
    }
  }
}

/** Reads `count` columns of the stored matrix, each as a row. */
function readColumns(fd: number, tensor: MatchedTensor, first: number, count: number, into: Uint8Array): void {
  const { bytes } = FORMATS[tensor.format];
  const [rows, columns] = tensor.stored.shape;
  const Words = bytes === 4 ? Uint32Array : Uint16Array;
  const [piece, transposed] = [new Words(count), new Words(into.buffer as ArrayBuffer)];
  for (let row = 0; row < rows; row++) {
    readSync(fd, piece, 0, count * bytes, tensor.stored.offset + (row * columns + first) * bytes);
    for (let column = 0; column < count; column++) transposed[column * rows + row] = piece[column];
  }
}

function checkFitsF16(name: string, values: Float32Array, halves: Uint16Array): void {
  const index = firstNonFiniteHalf(halves);
  if (index < 0) return;
  const value = values[index];
  if (!Number.isFinite(value)) throw new StartupError(`${name} holds ${value}: the checkpoint is damaged.`);
  throw new StartupError(`${name} holds ${value}, but f16 ends at ±${F16_MAX}. Use --precision bf16.`);
}
