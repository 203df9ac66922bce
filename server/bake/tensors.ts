// A model's tensors as streams of bytes, so that baking holds only a few rows at a time.

import { open } from "node:fs/promises";
import { convertNumbers, FORMATS, type Precision } from "../models/convert/number-formats.js";
import type { OnProgress } from "../models/progress.js";
import { baseBuild } from "../native/builds.js";
import { loadLibraries } from "../native/llama.js";
import { StartupError } from "../startup-error.js";

export interface Tensor {
  name: string;
  /** Its name in a GGUF, which says what it does. It is empty for a tensor that the text model does not use. */
  role: string;
  /** Outermost first, as in PyTorch. */
  shape: number[];
  /** An `enum ggml_type`. */
  type: number;
  /** GPT-2's checkpoints store their matrices input first. */
  isTransposed?: boolean;
  /** Yields whole rows, from `first` up to `end`. A chunk is valid only until the next is asked for. */
  read(first?: number, end?: number): AsyncIterable<Uint8Array> | Uint8Array[];
}

type Shaped = Pick<Tensor, "shape" | "type">;

const CHUNK_NUMBERS = 1 << 20;

const bound = new Map<string, (...values: unknown[]) => unknown>();

function ggml(signature: string, ...values: unknown[]): unknown {
  if (!bound.has(signature)) bound.set(signature, loadLibraries(baseBuild()).base.func(signature));
  return bound.get(signature)?.(...values);
}

export const columnsOf = ({ shape }: Shaped): number => shape.at(-1) ?? 1;
export const rowsOf = ({ shape }: Shaped): number => shape.slice(0, -1).reduce((product, size) => product * size, 1);
export const bytesOf = (tensor: Shaped): number => rowsOf(tensor) * rowBytesOf(tensor);

export function rowBytesOf(tensor: Shaped): number {
  return Number(ggml("size_t ggml_row_size(int, int64_t)", tensor.type, columnsOf(tensor)));
}

/** Undefined for a quantised type. */
export function precisionOf(type: number): Precision | undefined {
  return (Object.keys(FORMATS) as Precision[]).find((name) => FORMATS[name].ggmlType === type);
}

/** A tensor whose data starts at that place in a file. */
export function storedTensor(about: Omit<Tensor, "read">, path: string, offset: number): Tensor {
  async function* read(first: number = 0, end: number = rowsOf(about)): AsyncGenerator<Uint8Array> {
    const [rowBytes, rows] = [rowBytesOf(about), Math.ceil(CHUNK_NUMBERS / columnsOf(about))];
    const buffer = Buffer.allocUnsafeSlow(Math.min(rows, end - first) * rowBytes);
    const file = await open(path);
    try {
      for (let row = first; row < end; row += rows) {
        const length = Math.min(rows, end - row) * rowBytes;
        const { bytesRead } = await file.read(buffer, 0, length, offset + row * rowBytes);
        if (bytesRead < length) throw new StartupError(`${path} is cut short, within the tensor ${about.name}.`);
        yield buffer.subarray(0, length);
      }
    } finally {
      await file.close();
    }
  }
  return { ...about, read };
}

/** The same chunks as `read`, as float32. */
export async function* readFloats(tensor: Tensor, first?: number, end?: number): AsyncGenerator<Float32Array> {
  const precision = precisionOf(tensor.type);
  const dequantise = `void dequantize_row_${ggml("const char* ggml_type_name(int)", tensor.type)}(void*, void*, int64_t)`;
  let floats: Float32Array | undefined;
  for await (const chunk of tensor.read(first, end)) {
    const count = (chunk.length / rowBytesOf(tensor)) * columnsOf(tensor);
    floats ??= new Float32Array(count);
    if (precision) convertNumbers(chunk, precision, new Uint8Array(floats.buffer), "f32", count);
    else ggml(dequantise, chunk, floats, count);
    yield floats.subarray(0, count);
  }
}

/** A tensor with these values. It has the precision of `about`, or f16 if that is quantised. */
export function computedTensor(
  about: Omit<Tensor, "read">,
  values: () => AsyncIterable<Float32Array> | Float32Array[],
): Tensor {
  const precision = precisionOf(about.type) ?? "f16";
  const { bytes, ggmlType } = FORMATS[precision];
  async function* read(): AsyncGenerator<Uint8Array> {
    let output: Uint8Array | undefined;
    for await (const { buffer, length } of values()) {
      output ??= new Uint8Array(length * bytes);
      convertNumbers(new Uint8Array(buffer), "f32", output, precision, length);
      yield output.subarray(0, length * bytes);
    }
  }
  return { ...about, type: ggmlType, read };
}

/** Counts bytes as they are written or hashed. */
export function counting(activity: string, tensors: Shaped[], onProgress: OnProgress): (bytes: number) => void {
  const total = tensors.reduce((sum, tensor) => sum + bytesOf(tensor), 0);
  let done = 0;
  return (bytes) => {
    done += bytes;
    onProgress({ activity, done, total });
  };
}

/** Writes a header and then the tensors, each padded to a multiple of `alignment`. */
export async function writeTensors(
  path: string,
  header: Uint8Array,
  tensors: Tensor[],
  alignment: number,
  onBytes: (bytes: number) => void,
): Promise<void> {
  const file = await open(path, "w");
  try {
    await file.appendFile(header);
    for (const tensor of tensors) {
      for await (const chunk of tensor.read()) {
        await file.appendFile(chunk);
        onBytes(chunk.length);
      }
      await file.appendFile(new Uint8Array((alignment - (bytesOf(tensor) % alignment)) % alignment));
    }
  } finally {
    await file.close();
  }
}
