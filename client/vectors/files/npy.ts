import { FaithSteerError } from "../../base/errors.js";
import { product, type StoredTensor } from "./tensor.js";

const TYPES: Record<string, string> = { f2: "F16", f4: "F32", f8: "F64" };

/** NumPy's format: a magic string, a version, the length of a Python dict that describes the array, and the values. */
export function readNpy(file: string, bytes: Buffer, name: string = ""): StoredTensor {
  const lengthBytes = bytes[6] === 1 ? 2 : 4;
  const headerStart = 8 + lengthBytes;
  const start = headerStart + (bytes.length < headerStart ? 0 : bytes.readUIntLE(8, lengthBytes));
  if (start > bytes.length) throw new FaithSteerError(`${file}: cut short: needs ${start} bytes, got ${bytes.length}`);

  const header = bytes.toString("latin1", headerStart, start);
  const descr = /'descr':\s*'([^']+)'/.exec(header)?.[1];
  const order = /'fortran_order':\s*(True|False)/.exec(header)?.[1];
  const sizes = /'shape':\s*\(([\d\s,L]*)\)/.exec(header)?.[1];
  if (descr === undefined || order === undefined || sizes === undefined) {
    throw new FaithSteerError(`${file}: not a plain NumPy array`);
  }
  if (descr === "|O")
    throw new FaithSteerError(`${file}: holds pickled objects, which are never run. Save the array alone.`);
  const shape = (sizes.match(/\d+/g) ?? []).map(Number);
  return {
    name,
    type: TYPES[descr.slice(1)] ?? descr,
    shape,
    bytes: bytes.subarray(start),
    strides: order === "True" ? shape.map((_, axis) => product(shape.slice(0, axis))) : undefined,
    bigEndian: descr.startsWith(">"),
  };
}
