import { getFloat16 } from "@petamoriken/float16";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";

/** A tensor as a file describes it. Its values are read only if it is chosen, so its neighbours may be of any type. */
export interface StoredTensor {
  /** Empty where the file holds one tensor and no name. */
  name: string;
  /** F16, BF16, F32 or F64, or else the file's own word for the type. */
  type: string;
  shape: number[];
  /** From the tensor's first value on. */
  bytes: Uint8Array;
  /** In values. Default: row after row. */
  strides?: number[];
  bigEndian?: boolean;
}

type Reader = (view: DataView, at: number, littleEndian: boolean) => number;

const widened = new DataView(new ArrayBuffer(4));
const getBfloat16: Reader = (view, at, littleEndian) => {
  widened.setUint16(0, view.getUint16(at, littleEndian));
  return widened.getFloat32(0);
};

const TYPES = new Map<string, { size: number; read: Reader }>([
  ["F16", { size: 2, read: getFloat16 }],
  ["BF16", { size: 2, read: getBfloat16 }],
  ["F32", { size: 4, read: (view, at, littleEndian) => view.getFloat32(at, littleEndian) }],
  ["F64", { size: 8, read: (view, at, littleEndian) => view.getFloat64(at, littleEndian) }],
]);

export function bytesPerValue(type: string): number | undefined {
  return TYPES.get(type)?.size;
}

export function product(sizes: number[]): number {
  return sizes.reduce((total, size) => total * size, 1);
}

export function stridesOf({ shape, strides }: Pick<StoredTensor, "shape" | "strides">): number[] {
  return strides ?? shape.map((_, axis) => product(shape.slice(axis + 1)));
}

export function nameTensor(file: string, { name }: StoredTensor): string {
  return name === "" ? file : `${file}, tensor ${quoted(name)}`;
}

/** All of a tensor's values, row after row. Each must be finite as a float32. */
export function readValues(file: string, tensor: StoredTensor): Float32Array {
  const { type, shape, bytes, bigEndian } = tensor;
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${nameTensor(file, tensor)}: ${problem}`);
  };
  const { size, read } =
    TYPES.get(type) ?? fail(`the type must be among ${[...TYPES.keys()].join(", ")}, got ${quoted(type)}`);
  const strides = stridesOf(tensor);
  const count = product(shape);
  const reach = shape.reduce((last, length, axis) => last + (length - 1) * strides[axis], 1);
  const needed = count === 0 ? 0 : size * Math.max(reach, count);
  if (needed > bytes.length) fail(`cut short: needs ${needed} bytes, got ${bytes.length}`);

  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const values = new Float32Array(count);
  for (let index = 0; index < count; index++) {
    let place = 0;
    for (let axis = shape.length - 1, rest = index; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
      place += (rest % shape[axis]) * strides[axis];
    }
    const value = read(view, size * place, !bigEndian);
    values[index] = value;
    if (!Number.isFinite(values[index])) fail(`value ${index} must be finite as a float32, got ${value}`);
  }
  return values;
}
