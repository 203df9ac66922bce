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

/** A float32 safetensors file of lists and matrices, written with none of the product's code. */
export function encodeMatrices(tensors, metadata = {}) {
  let end = 0;
  const entries = Object.entries(tensors).map(([name, rows]) => {
    const start = end;
    end += 4 * rows.flat().length;
    const shape = Array.isArray(rows[0]) ? [rows.length, rows[0].length] : [rows.length];
    return [name, { dtype: "F32", shape, data_offsets: [start, end] }];
  });
  const header = Buffer.from(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }));
  const [length, values] = [
    BigUint64Array.of(BigInt(header.length)),
    Float32Array.from(Object.values(tensors).flat(2)),
  ];
  return Buffer.concat([Buffer.from(length.buffer), header, Buffer.from(values.buffer)]);
}
