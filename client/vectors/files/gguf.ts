import { resolve } from "node:path";
import type { GGUFTypedMetadata } from "@huggingface/gguf";
import { floatsToBytes } from "../../../proto/float32.js";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import type { StoredTensor } from "./tensor.js";

const ALIGNMENT = 32;
const F32 = 0;

// The library is loaded on first use, because its large tables would slow the start of every command.
const library = (): Promise<typeof import("@huggingface/gguf")> => import("@huggingface/gguf");

/** The tensors of a control vector: `direction.L` for the output of block L, counted from 0. */
export async function readControlVector(
  file: string,
  bytes: Buffer,
): Promise<{ tensors: StoredTensor[]; modelHint?: string }> {
  const { gguf, GGMLQuantizationType } = await library();
  // The path is made absolute, so that the library cannot mistake it for a URL.
  const parsed = await gguf(resolve(file), { allowLocalFile: true }).catch((error: Error) => {
    throw new FaithSteerError(`${file}: a damaged GGUF file (${error.message})`);
  });
  const start = Number(parsed.tensorDataOffset);
  if (start > bytes.length) throw new FaithSteerError(`${file}: cut short: needs ${start} bytes, got ${bytes.length}`);
  const tensors = parsed.tensorInfos.map(({ name, dtype, shape, offset }): StoredTensor => {
    if (!/^direction\.\d+$/.test(name)) {
      throw new FaithSteerError(`${file}: a control vector's tensors must be named direction.L, got ${quoted(name)}`);
    }
    return {
      name,
      type: GGMLQuantizationType[dtype] ?? `${dtype}`,
      shape: shape.map(Number).reverse(),
      bytes: bytes.subarray(start + Number(offset)),
      bigEndian: !parsed.littleEndian,
    };
  });
  const hint = (parsed.metadata as Record<string, unknown>)["controlvector.model_hint"];
  return { tensors, modelHint: typeof hint === "string" ? hint : undefined };
}

/** A control vector in float32, the only type that llama.cpp takes. */
export async function encodeControlVector(
  directions: { layer: number; values: Float32Array }[],
  texts: Record<string, string>,
): Promise<Buffer> {
  const { buildGgufHeader, GGUFValueType } = await library();
  const { STRING, UINT32, UINT64 } = GGUFValueType;
  const strings = Object.entries({ "general.architecture": "controlvector", ...texts });
  const metadata = {
    version: { value: 3, type: UINT32 },
    tensor_count: { value: BigInt(directions.length), type: UINT64 },
    ...Object.fromEntries(strings.map(([key, value]) => [key, { value, type: STRING }])),
    "controlvector.layer_count": { value: directions.length, type: UINT32 },
  } as unknown as GGUFTypedMetadata;

  const slot = Math.ceil(directions[0].values.byteLength / ALIGNMENT) * ALIGNMENT;
  const data = Buffer.alloc(slot * directions.length);
  // The library writes the metadata only. A tensor's entry is its name, rank, sizes, type and offset.
  const entries = directions.flatMap(({ layer, values }, index) => {
    data.set(floatsToBytes(values), index * slot);
    const name = `direction.${layer}`;
    const long = (value: number): BigUint64Array<ArrayBuffer> => BigUint64Array.of(BigInt(value));
    return [long(name.length), name, Uint32Array.of(1), long(values.length), Uint32Array.of(F32), long(index * slot)];
  });
  const table = new Blob(entries);
  const header = await buildGgufHeader(table, metadata, { littleEndian: true, tensorInfoByteRange: [0, table.size] });
  return Buffer.concat([Buffer.from(await header.arrayBuffer()), data]);
}
