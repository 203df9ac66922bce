import { bytesToFloats } from "../../proto/float32.js";

/** A float32 safetensors file, read with none of the product's parsing. */
export function decodeTensors(bytes: Buffer) {
  const start = 8 + Number(bytes.readBigUInt64LE());
  const { __metadata__: metadata, ...entries } = JSON.parse(bytes.toString("utf8", 8, start));
  const valuesOf = ({ dtype, data_offsets: [from, to] }) => {
    const own = bytes.subarray(start + from, start + to);
    return dtype === "F64" ? Float32Array.from(new Float64Array(new Uint8Array(own).buffer)) : bytesToFloats(own);
  };
  return { metadata, tensors: Object.fromEntries(Object.entries(entries).map(([name, one]) => [name, valuesOf(one)])) };
}
