import { z } from "zod";
import { FaithSteerError } from "../../base/errors.js";
import { quoted } from "../../base/printable.js";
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

/** The tensors of a `torch.save` archive that holds one tensor, or a dict with some. */
export function readTorch(file: string, entries: Map<string, Buffer>, pickleName: string): StoredTensor[] {
  const folder = pickleName.slice(0, -"data.pkl".length);
  const fail = (problem: string): never => {
    throw new FaithSteerError(`${file}: must hold a tensor or a dict of tensors, but ${problem}. ${RESAVE_HINT}`);
  };
  const pickle = entries.get(pickleName) as Buffer;
  if (pickle.length > MOST_PICKLE_BYTES) fail(`its pickle has ${pickle.length} bytes, over ${MOST_PICKLE_BYTES}`);
  let root: unknown;
  try {
    root = describePickle(pickle);
  } catch (error) {
    fail(`its pickle is something else (${(error as Error).message})`);
  }

  const tensorsIn = (name: string, value: unknown): StoredTensor[] => {
    const inner = mentions(value, "torch._utils._rebuild_parameter") ? value.args?.[0] : value;
    if (!mentions(inner, "torch._utils._rebuild_tensor_v2")) return [];
    const [source, offset, shape, strides] = rebuildArguments.safeParse(inner.args).data ?? fail("a tensor is unusual");
    if (shape.length !== strides.length) fail("a tensor is unusual");
    const [, kind, key] = source.args;
    const type = TYPES.get(kind.name) ?? kind.name;
    // A slice is saved with the whole tensor that it was cut from.
    const whole = entries.get(`${folder}data/${key}`) ?? fail(`it lacks the storage ${quoted(key)}`);
    const bytes = whole.subarray(offset * (bytesPerValue(type) ?? 0));
    return [{ name, type, shape, strides, bytes, bigEndian: entries.get(`${folder}byteorder`)?.toString() === "big" }];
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
