import { baseBuild } from "../../native/builds.js";
import { loadLibraries } from "../../native/llama.js";

export type Precision = "f16" | "bf16" | "f32";

/** `ggmlType` is an `enum ggml_type`, and `fileType` an `enum llama_ftype`. */
export const FORMATS: Record<Precision, { bytes: number; ggmlType: number; fileType: number }> = {
  f32: { bytes: 4, ggmlType: 0, fileType: 0 },
  f16: { bytes: 2, ggmlType: 1, fileType: 1 },
  bf16: { bytes: 2, ggmlType: 30, fileType: 32 },
};

type RowConverter = (from: Uint8Array, to: Uint8Array, count: number) => void;
const converters = new Map<string, RowConverter>();

/** Converts `count` numbers with ggml's own rounding. One of the two formats is f32. */
export function convertNumbers(
  input: Uint8Array,
  from: Precision,
  output: Uint8Array,
  to: Precision,
  count: number,
): void {
  if (from === to) {
    output.set(input.subarray(0, count * FORMATS[from].bytes));
    return;
  }
  const name = `ggml_${from.replace(/^f/, "fp")}_to_${to.replace(/^f/, "fp")}_row`;
  const convert = converters.get(name) ?? loadLibraries(baseBuild()).base.func(`void ${name}(void*, void*, int64_t)`);
  converters.set(name, convert);
  convert(input, output, count);
}

/** The index of the first infinity or NaN among f16 numbers, or -1. */
export function firstNonFiniteHalf(halves: Uint16Array): number {
  for (let index = 0; index < halves.length; index++) if ((halves[index] & 0x7c00) === 0x7c00) return index;
  return -1;
}
