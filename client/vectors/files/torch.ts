import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
import type { Archive } from "./archive.js";
import { describePickle, Mention, PERSISTENT } from "./pickle.js";
import { bytesPerValue, type StoredTensor } from "./tensor.js";

const TYPES = new Map([
  ["torch.HalfStorage", "F16"],
  ["torch.BFloat16Storage", "BF16"],
  ["torch.FloatStorage", "F32"],
  ["torch.DoubleStorage", "F64"],
]);
const MOST_PICKLE_BYTES = 1 << 20;

const size = z.int().min(0);
const storage = z.object({
  name: z.literal(PERSISTENT),
  args: z.tuple([z.literal("storage"), z.object({ name: z.string() }), z.string()], z.unknown()),
});
// Storage, offset, shape, strides, requires_grad and hooks. A seventh would flag values that are stored negated.
const rebuildArguments = z.tuple([storage, size, z.array(size), z.array(size), z.boolean(), z.unknown()]);

export const RESAVE_HINT = "Save the tensor alone, with torch.save(tensor.clone(), path).";

/** A tensor whose values start `offset` bytes into the archive's entry `entry`. */
export type TorchTensor = Omit<StoredTensor, "bytes"> & { entry: string; offset: number };

export function findPickle({ sizes }: Archive): string | undefined {
  return [...sizes.keys()].find((name) => /^[^/]*\/data\.pkl$/.test(name));
}

/** Lists the tensors of a `torch.save` archive that holds one tensor, or a dict of them. No values are read. */
export async function describeTorch(file: string, archive: Archive, pickleName: string): Promise<TorchTensor[]> {
  const folder = pickleName.slice(0, -"data.pkl".length);
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${file}: must hold a tensor or a dict of tensors, but ${problem}. ${RESAVE_HINT}`);
  };
  const pickleBytes = archive.sizes.get(pickleName) as number;
  if (pickleBytes > MOST_PICKLE_BYTES) fail(`its pickle has ${pickleBytes} bytes, over ${MOST_PICKLE_BYTES}`);
  const pickle = await archive.read(pickleName);
  const byteOrder = `${folder}byteorder`;
  const bigEndian = archive.sizes.has(byteOrder) && (await archive.read(byteOrder, 0, 8)).toString() === "big";
  let root: unknown;
  try {
    root = describePickle(pickle);
  } catch (error) {
    fail(`its pickle is something else (${(error as Error).message})`);
  }

  const tensorsIn = (name: string, value: unknown): TorchTensor[] => {
    const inner = mentions(value, "torch._utils._rebuild_parameter") ? value.args?.[0] : value;
    if (!mentions(inner, "torch._utils._rebuild_tensor_v2")) return [];
    const [source, offset, shape, strides] = rebuildArguments.safeParse(inner.args).data ?? fail("a tensor is unusual");
    if (shape.length !== strides.length) fail("a tensor is unusual");
    const [, kind, key] = source.args;
    const type = TYPES.get(kind.name) ?? kind.name;
    // A slice is saved with the whole tensor that it was cut from.
    const entry = `${folder}data/${key}`;
    if (!archive.sizes.has(entry)) fail(`it lacks the storage ${quoted(key)}`);
    return [{ name, type, shape, strides, bigEndian, entry, offset: offset * (bytesPerValue(type) ?? 0) }];
  };
  const isName = (key: unknown): boolean => typeof key === "string" || typeof key === "number";
  const tensors =
    root instanceof Map
      ? [...root].flatMap(([key, value]) => (isName(key) ? tensorsIn(`${key}`, value) : []))
      : tensorsIn("", root);
  if (tensors.length > 0) return tensors;
  return fail(root instanceof Mention ? `it holds a ${quoted(`${root.name}`)}, which was not run` : "it has neither");
}

function mentions(value: unknown, name: string): value is Mention {
  return value instanceof Mention && value.name === name;
}
