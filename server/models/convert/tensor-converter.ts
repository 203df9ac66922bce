import { readSync } from "node:fs";
import { open } from "node:fs/promises";
import { StartupError } from "../../startup-error.js";
import { loadMerger } from "../adapter/merge-rows.js";
import type { GgufTensor } from "./gguf-header.js";
import type { MatchedTensor } from "./match-tensors.js";
import { convertNumbers, FORMATS, firstNonFiniteHalf, type Precision } from "./number-formats.js";

const F16_MAX = 65_504;
const CHUNK_NUMBERS = 1 << 20;

/** Norms and biases are f32 at any precision, as llama.cpp needs. A convolution loses its middle dimension of 1. */
export function targetOf({ rule }: MatchedTensor, precision: Precision): GgufTensor {
  const stored = rule.shape.length === 3 ? rule.shape.toSpliced(1, 1) : rule.shape;
  const shape = rule.transpose ? stored.toReversed() : stored;
  return { name: rule.target, shape, format: shape.length === 1 || rule.exact ? "f32" : precision };
}

/** Yields the tensor's GGUF data, a few rows at a time. A chunk is valid only until the next is asked for. */
export async function* convertTensor(tensor: MatchedTensor, precision: Precision): AsyncGenerator<Uint8Array> {
  const { rule, stored, format } = tensor;
  const target = targetOf(tensor, precision);
  const [rows, columns = 1] = target.shape;
  const chunkRows = Math.min(rows, Math.ceil(CHUNK_NUMBERS / columns));
  const [input, floats, output] = [format, "f32" as const, target.format].map(
    (kind) => new Uint8Array(chunkRows * columns * FORMATS[kind].bytes),
  );
  const merge = tensor.lora && (await loadMerger(tensor.lora));
  const file = await open(stored.path);
  try {
    for (let first = 0; first < rows; first += chunkRows) {
      const sourceRows = Array.from({ length: Math.min(chunkRows, rows - first) }, (_, index) =>
        rule.sourceRow ? rule.sourceRow(first + index) : first + index,
      );
      const count = sourceRows.length * columns;
      if (rule.transpose) readColumns(file.fd, tensor, first, sourceRows.length, input);
      else readRows(file.fd, tensor, sourceRows, input);
      if (format === target.format && !merge && !rule.map && !rule.sourceColumn) {
        yield input.subarray(0, count * FORMATS[format].bytes);
        continue;
      }
      convertNumbers(input, format, floats, "f32", count);
      const values = new Float32Array(floats.buffer, 0, count);
      merge?.(values, sourceRows);
      if (rule.sourceColumn) reorderColumns(values, columns, rule.sourceColumn);
      if (rule.map) values.set(values.map(rule.map));
      convertNumbers(floats, "f32", output, target.format, count);
      if (target.format === "f16") checkFitsF16(stored.name, values, new Uint16Array(output.buffer, 0, count));
      yield output.subarray(0, count * FORMATS[target.format].bytes);
    }
  } finally {
    await file.close();
  }
}

/** Rows that follow each other in the checkpoint are read together. */
function readRows(fd: number, { stored }: MatchedTensor, rows: number[], into: Uint8Array): void {
  const rowBytes = stored.bytes / stored.shape[0];
  for (let first = 0, end = 1; first < rows.length; end++) {
    if (rows[end] === rows[end - 1] + 1) continue;
    readSync(fd, into, first * rowBytes, (end - first) * rowBytes, stored.offset + rows[first] * rowBytes);
    first = end;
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

function reorderColumns(values: Float32Array, columns: number, sourceColumn: (column: number) => number): void {
  const order = Int32Array.from({ length: columns }, (_, column) => sourceColumn(column));
  for (let start = 0; start < values.length; start += columns) {
    const row = values.slice(start, start + columns);
    for (let column = 0; column < columns; column++) values[start + column] = row[order[column]];
  }
}

function checkFitsF16(name: string, values: Float32Array, halves: Uint16Array): void {
  const index = firstNonFiniteHalf(halves);
  if (index < 0) return;
  const value = values[index];
  if (!Number.isFinite(value)) throw new StartupError(`${name} holds ${value}: the checkpoint is damaged.`);
  throw new StartupError(`${name} holds ${value}, but f16 ends at ±${F16_MAX}. Use --precision bf16.`);
}
